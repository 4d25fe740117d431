# Beside this file, put .lore.yaml, and the Notion token in notion_token, readable by uid 10001.
services:
  lore:
    build: {context: .., dockerfile: deploy/Dockerfile}
    init: true
    restart: unless-stopped
    stop_grace_period: 90s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment: {LORE_LOG_FORMAT: json}
    secrets: [notion_token]
    ports: ["127.0.0.1:7411:7411"]
    tmpfs: [/tmp]
    volumes:
      - data:/data
      - {type: bind, source: .lore.yaml, target: /config/.lore.yaml, read_only: true}
secrets:
  notion_token: {file: notion_token}
volumes:
  data:
