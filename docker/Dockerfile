# The image of every container in the cluster. docker/cluster builds it, from the repository's root.
ARG BASE=debian:12-slim

FROM ${BASE} AS base
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ibverbs-providers libfmt9 libisal2 librdmacm1 libsodium23 libspdlog1.10 libucx0 libzydis4.0 \
      libdw1 libssl3 libprometheus-cpp-pull1.0 openmpi-bin python3 socat \
 && rm -rf /var/lib/apt/lists/*
COPY docker/image/ /usr/local/bin/
COPY docker/topology.json /etc/uma/
ENV UMA_DIR=/run/uma

# Has the compilers too, for building programs that will run in the cluster.
FROM base AS build
COPY scripts/install-deps /src/scripts/
RUN /src/scripts/install-deps build
COPY . /src
ARG BUILD_TYPE=Release
RUN cmake -S /src -B /build -G Ninja -DCMAKE_BUILD_TYPE=${BUILD_TYPE} -DUMA_BUILD_TESTS=OFF \
 && cmake --build /build --parallel "$(nproc)" \
 && cmake --install /build --strip \
 && cp /build/bin/alltoall /usr/local/bin/ \
 && ldconfig

FROM base AS runtime
COPY --from=build /usr/local/ /usr/local/
RUN ldconfig
