# Deskhand with its log in NATS. UNTRIED: this file has never been run. See docs/install.md.
#   docker compose -f deploy/compose.yaml up --build --detach

name: deskhand

services:
  deskhand:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, --listen, "0.0.0.0:7420", --log, "nats://nats:4222"]
    environment:
      DESKHAND_OWNER_TOKEN: ${DESKHAND_OWNER_TOKEN:?set it to a long random value}
      # These pass through from your shell.
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      ANTHROPIC_WORKSPACE_ID:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      DESKHAND_MODEL:
      DESKHAND_CONTEXT_TOKENS:
      DESKHAND_SEC_CONTACT:
      DESKHAND_NOTICES_KEY:
    ports: ["127.0.0.1:7420:7420"]
    volumes:
      - data:/var/lib/deskhand
      # - ./deskhand.toml:/etc/deskhand/deskhand.toml:ro
    depends_on:
      nats:
        condition: service_healthy
    init: true
    restart: unless-stopped
    stop_grace_period: 45s

  # It has no password, so publish none of its ports.
  nats:
    image: nats:2.12-alpine
    command: [--config, /etc/nats/deskhand.conf]
    environment:
      GOMEMLIMIT: 1GiB
    volumes:
      - log:/data
      - ./compose-nats.conf:/etc/nats/deskhand.conf:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  data:
  log:
