# Neo4j, the scheduler and the web app. See docs/deploying.md.
name: delurk

x-delurk: &delurk
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    neo4j:
      condition: service_healthy

x-database: &database
  DELURK_URI: bolt://neo4j:7687
  NEO4J_PASSWORD: ${NEO4J_PASSWORD:?set it in docker/.env}

services:
  neo4j:
    image: neo4j:2026.08.1
    restart: unless-stopped
    stop_grace_period: 2m
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set it in docker/.env}
      NEO4J_server_memory_heap_max__size: ${NEO4J_HEAP:-2g}
      NEO4J_server_memory_pagecache_size: ${NEO4J_PAGE_CACHE:-1g}
      # Else it reports usage to its makers, and broadcasts on its network.
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_dbms_fleet__manager_enabled: "false"
      NEO4J_server_fleet__discovery_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - graph:/data
      - logs:/logs
    healthcheck:
      # The image takes any other NEO4J_ variable for a setting, so these are set only here.
      test: >-
        NEO4J_USERNAME=neo4j NEO4J_PASSWORD="$${NEO4J_AUTH#*/}"
        cypher-shell -a bolt://127.0.0.1:7687 "RETURN 1"
      interval: 20s
      timeout: 20s
      start_period: 2m

  scheduler:
    <<: *delurk
    command: [schedule, /jobs/jobs.toml, --heartbeat, /tmp/alive]
    stop_grace_period: 1m
    environment:
      <<: *database
      DIGEST_WEBHOOK: ${DIGEST_WEBHOOK:-}
    volumes:
      - ./jobs.toml:/jobs/jobs.toml:ro
      - ./inbox:/jobs/inbox:ro
      - out:/jobs/out
      - cache:/cache
    healthcheck:
      test: find /tmp/alive -mmin -2 | grep -q .
      interval: 30s
      start_period: 1m

  web:
    <<: *delurk
    command: [serve, --host, 0.0.0.0, --port, "8050", --no-browser]
    environment:
      <<: *database
      DELURK_TOKEN: ${DELURK_TOKEN:?set it in docker/.env}
    ports:
      - 127.0.0.1:8050:8050
    volumes:
      - cache:/cache
    healthcheck:
      test: >-
        python -c "import urllib.request as web; web.urlopen('http://127.0.0.1:8050/healthz')"
      interval: 30s
      timeout: 10s
      start_period: 1m

volumes:
  graph:
  logs:
  cache:
  out:
