FROM python:3.11-slim-bookworm

# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

# PyTorch's own index has the CPU build, which is several gigabytes smaller than PyPI's.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1
COPY constraints.txt /tmp/constraints.txt
RUN pip install --constraint /tmp/constraints.txt --no-deps --index-url "$TORCH_INDEX" torch torchvision

COPY . /tmp/roadproof
RUN pip install --constraint /tmp/constraints.txt "/tmp/roadproof[cluster]" \
    && rm -rf /tmp/roadproof

# Compose may run it as another user, so the caches go where any user can write.
RUN useradd --uid 1000 roadproof && install --directory --owner roadproof /srv/roadproof
ENV ROADPROOF_HOME=/srv/roadproof HOME=/tmp USER=roadproof NUMBA_CACHE_DIR=/tmp/numba
USER 1000
WORKDIR /srv/roadproof
CMD ["roadproof", "--help"]
