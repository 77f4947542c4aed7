description: Severity of injury collisions in Great Britain, from the STATS19 collision table
licence: Department for Transport, road safety data, Open Government Licence v3.0

columns:
  accident_index: {type: text, aliases: [collision_index]}
  accident_year: {type: integer, aliases: [collision_year], optional: true}
  longitude: number
  latitude: number
  police_force: &coded {type: category, missing: [-1]}
  accident_severity:
    type: category
    aliases: [collision_severity]
    codes: {1: fatal, 2: serious, 3: slight}
  number_of_vehicles: integer
  number_of_casualties: {type: integer, known: later}
  date: {type: date, order: day-first}
  day_of_week:
    type: category
    codes: {1: Sunday, 2: Monday, 3: Tuesday, 4: Wednesday, 5: Thursday, 6: Friday, 7: Saturday}
  time: time
  local_authority_ons_district: {<<: *coded, optional: true}
  first_road_class:
    <<: *coded
    codes: {1: motorway, 2: A(M), 3: A, 4: B, 5: C, 6: unclassified}
  road_type:
    <<: *coded
    codes:
      {1: roundabout, 2: one-way street, 3: dual carriageway, 6: single carriageway, 7: slip road,
       9: unknown, 12: one-way street or slip road}
  speed_limit: {type: integer, missing: [-1, 99], description: Speed limit (mph)}
  junction_detail: *coded
  junction_control:
    <<: *coded
    codes:
      {0: not at a junction, 1: authorised person, 2: traffic signal, 3: stop sign,
       4: give way or uncontrolled, 9: unknown}
  second_road_class: *coded
  pedestrian_crossing_human_control:
    {<<: *coded, aliases: [pedestrian_crossing_human_control_historic]}
  pedestrian_crossing_physical_facilities:
    {<<: *coded, aliases: [pedestrian_crossing_physical_facilities_historic]}
  light_conditions:
    <<: *coded
    codes:
      {1: daylight, 4: "dark, lights lit", 5: "dark, lights unlit", 6: "dark, no lighting",
       7: "dark, lighting unknown"}
  weather_conditions:
    <<: *coded
    codes:
      {1: fine, 2: rain, 3: snow, 4: fine with high winds, 5: rain with high winds,
       6: snow with high winds, 7: fog or mist, 8: other, 9: unknown}
  road_surface_conditions:
    <<: *coded
    codes: {1: dry, 2: wet or damp, 3: snow, 4: frost or ice, 5: flood, 6: oil, 7: mud, 9: unknown}
  special_conditions_at_site: *coded
  carriageway_hazards: *coded
  urban_or_rural_area: {<<: *coded, codes: {1: urban, 2: rural, 3: unallocated}}
  did_police_officer_attend_scene_of_accident:
    {<<: *coded, known: later, description: Attendance follows from how bad the collision was}
  trunk_road_flag: {<<: *coded, codes: {1: trunk road, 2: other road}}

unit: collision
id: accident_index
date: date
feed: police_force
place:
  latitude: latitude
  longitude: longitude
  bounds: {south: 49.5, north: 61, west: -9, east: 2}

# Each is left out until it is given a `source`.
related:
  vehicles:
    optional: true
    id: vehicle_reference
    columns:
      vehicle_reference: integer
      vehicle_type: {type: category, missing: [-1, 99]}
      age_of_driver: {type: integer, missing: [-1], optional: true}
    aggregates:
      any_pedal_cycle: {any: vehicle_type = '1', description: A pedal cycle was involved}
      any_motorcycle:
        any: vehicle_type IN ('2', '3', '4', '5', '23', '97', '103', '104', '105', '106')
        description: A motorcycle was involved
      any_heavy_goods_vehicle:
        any: vehicle_type IN ('20', '21', '113')
        description: A goods vehicle over 3.5 tonnes was involved
      oldest_driver: {max: age_of_driver, description: Age of the oldest driver}
  casualties:
    optional: true
    # Who is a casualty at all is an outcome.
    known: later
    id: [vehicle_reference, casualty_reference]
    columns:
      vehicle_reference: integer
      casualty_reference: integer
      casualty_class: {<<: *coded, codes: {1: driver or rider, 2: passenger, 3: pedestrian}}
      casualty_severity: {type: category, codes: {1: fatal, 2: serious, 3: slight}}
    aggregates:
      any_pedestrian_casualty: {any: casualty_class = '3', description: A pedestrian was hurt}
      killed_or_seriously_injured:
        count: casualty_severity IN ('1', '2')
        description: People killed or seriously injured

# Deaths are too few in a small extract to model alone, so they join the serious injuries.
target:
  column: accident_severity
  classes:
    slight: 3
    killed_or_serious: [1, 2]
  focus: killed_or_serious

split:
  strategy: share
  holdout: 0.15

experiments:
  main:
    features:
      time: [day_of_week, time, light_conditions]
      place: [latitude, longitude, urban_or_rural_area]
      road:
        [first_road_class, road_type, speed_limit, junction_detail, junction_control,
         second_road_class, pedestrian_crossing_human_control,
         pedestrian_crossing_physical_facilities, trunk_road_flag]
      conditions:
        [weather_conditions, road_surface_conditions, special_conditions_at_site,
         carriageway_hazards]
      crash: [number_of_vehicles]
      vehicles: [any_pedal_cycle, any_motorcycle, any_heavy_goods_vehicle, oldest_driver]
