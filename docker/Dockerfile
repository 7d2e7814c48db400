# From the repository's root: docker build -f docker/Dockerfile -t delurk .
FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/delurk && /opt/delurk/bin/pip install --no-cache-dir "/source[dask]"

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home delurk \
    && install -d -o delurk -g delurk /cache /jobs /jobs/out
COPY --from=build /opt/delurk /opt/delurk
ENV PATH=/opt/delurk/bin:$PATH DELURK_CACHE=/cache
USER 10001
WORKDIR /jobs
ENTRYPOINT ["delurk"]
CMD ["--help"]
