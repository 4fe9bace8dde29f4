# From the repository's root: docker build --file infra/deploy/Dockerfile --tag wakeline .
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
COPY . /source
RUN python -m venv /opt/wakeline \
    && /opt/wakeline/bin/pip install --no-cache-dir --disable-pip-version-check \
        --constraint /source/infra/locks/constraints.txt /source

FROM ${BASE}
# The sandbox service keeps projects in git, and runs their commands in bubblewrap.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 wakeline \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/wakeline wakeline \
    && install --directory --owner 10001 --group 10001 /var/lib/wakeline
COPY --from=build /opt/wakeline /opt/wakeline
ENV PATH=/opt/wakeline/bin:$PATH
# A number, from which Kubernetes can tell that it is not root.
USER 10001:10001
# Every command finds a wakeline.toml that is mounted here.
WORKDIR /etc/wakeline
EXPOSE 8700 8701 8710
# As process 1, Wakeline would have to reap its tools' orphans, and a second signal would not end it.
ENTRYPOINT ["tini", "--", "wakeline"]
CMD ["serve", "--host", "0.0.0.0", "--data", "/var/lib/wakeline"]
