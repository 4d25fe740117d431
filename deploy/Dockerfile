# From the checkout's root: docker build -f deploy/Dockerfile -t lore .
FROM python:3.12-slim AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY schemas schemas
COPY fixtures/demo fixtures/demo
COPY lore_notion lore_notion
RUN python -m venv /opt/lore && /opt/lore/bin/pip install --no-cache-dir .

FROM python:3.12-slim
RUN useradd --uid 10001 --no-create-home --home-dir /data lore && install -d -o lore -m 700 /data
COPY --from=build /opt/lore /opt/lore
# It listens on the container's own addresses. What the host exposes is up to the port mapping.
ENV PATH=/opt/lore/bin:$PATH \
    LORE_HOME=/data \
    HF_HOME=/data/models \
    LORE_DAEMON_HOST=0.0.0.0 \
    LORE_DAEMON_PORT=7411 \
    NOTION_API_TOKEN_FILE=/run/secrets/notion_token
USER 10001
WORKDIR /config
VOLUME /data
EXPOSE 7411
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:7411/healthz')"]
ENTRYPOINT ["lore"]
CMD ["daemon"]
