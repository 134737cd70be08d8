# From the repository's root: docker build -f deploy/Dockerfile -t stream-lda .
FROM python:3.14-slim AS base
# /dev/shm is writable even when the root file system is not.
ENV PATH=/opt/stream-lda/bin:$PATH \
    COMPILED_KERNELS=/opt/stream-lda/kernels \
    NUMBA_CACHE_DIR=/dev/shm/kernels

FROM base AS build
# For example: --build-arg EXTRAS='[japanese,lemmas]'
ARG EXTRAS=""
COPY pyproject.toml README.md /source/
COPY stream_lda /source/stream_lda
RUN python -m venv /opt/stream-lda \
    && pip install --no-cache-dir "/source${EXTRAS}"
COPY deploy/with-kernels /opt/stream-lda/bin/
RUN chmod 755 /opt/stream-lda/bin/with-kernels \
    && with-kernels python -m stream_lda.warm_up \
    && cp -R "$NUMBA_CACHE_DIR" "$COMPILED_KERNELS" \
    && chmod -R a+rX "$COMPILED_KERNELS"

FROM base
COPY --from=build /opt/stream-lda /opt/stream-lda
RUN useradd --uid 10001 --home-dir /var/lib/stream-lda --no-create-home stream-lda \
    && install -d -o stream-lda -g stream-lda -m 750 /var/lib/stream-lda
USER 10001:10001
WORKDIR /var/lib/stream-lda
ENV STREAM_LDA_DAEMON__STATE_DIR=/var/lib/stream-lda \
    STREAM_LDA_DAEMON__HTTP=0.0.0.0:9464
EXPOSE 9464
HEALTHCHECK --start-period=2m \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/healthz')"]
ENTRYPOINT ["with-kernels", "stream-lda"]
CMD ["run"]
