kind: routes
description: Simulated dashcam routes, read by a small encoder that is not pretrained
licence: Simulated data, free of any restriction
source:
  files: [data/simulated-streets/tracks.csv]

track:
  route: route

attributes:
  device: {table: data/simulated-streets/routes.csv}
  city: {table: data/simulated-streets/routes.csv}
  daylight: {table: data/simulated-streets/routes.csv}

frames:
  files: [data/simulated-streets/frames.zip]

experiments:
  main:
    models:
      # It needs no download. Leave this out on real frames, for the pretrained EfficientNet-B0.
      fusion: {encoder: small}
