# The daemon and its dashboard. docs/install.md says how to run it, and what its sandbox needs.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

# The Debian packages that your repositories' tests need, beside Python.
ARG TOOLCHAINS=""
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates git python3 python3-venv tini ${TOOLCHAINS} \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 opensrcer \
    && install --directory --owner opensrcer --group opensrcer --mode 700 /data

COPY . /tmp/source
RUN python3 -m venv /opt/opensrcer \
    && /opt/opensrcer/bin/pip install --no-cache-dir --disable-pip-version-check /tmp/source \
    && ln --symbolic /opt/opensrcer/bin/opensrcer /usr/local/bin/ \
    && rm -rf /tmp/source

USER 1000:1000
WORKDIR /home/opensrcer
ENV LANG=C.UTF-8 OPENSRCER_HOME=/data OPENSRCER_LISTEN=0.0.0.0
VOLUME /data
EXPOSE 7717
ENTRYPOINT ["tini", "--", "opensrcer"]
CMD ["daemon", "run"]
