# Two servers on one PostgreSQL, behind a round-robin proxy on 127.0.0.1:8081. See docs/operations.md.
name: kindred

x-server: &server
  build: .
  command:
    - --store=postgres://kindred@postgres/kindred
    - --token-file=/run/secrets/tokens
    - --drain-seconds=5
  environment:
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
  secrets: [tokens]
  depends_on:
    postgres: { condition: service_healthy }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:8081/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 5s
  stop_grace_period: 30s
  restart: unless-stopped

services:
  kindred-1: *server
  kindred-2: *server

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: kindred
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes: [data:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=kindred]
      interval: 2s
      retries: 30
    restart: unless-stopped

  proxy:
    image: haproxy:3.2
    ports: ["127.0.0.1:8081:8081"]
    configs:
      - { source: haproxy, target: /usr/local/etc/haproxy/haproxy.cfg }
    depends_on:
      kindred-1: { condition: service_healthy }
      kindred-2: { condition: service_healthy }
    restart: unless-stopped

configs:
  haproxy:
    content: |
      defaults
        mode http
        timeout connect 5s
        timeout client 30m
        timeout server 30m
        retries 2
        option redispatch
      resolvers docker
        parse-resolv-conf
      frontend clients
        bind :8081
        default_backend servers
      backend servers
        balance roundrobin
        option httpchk
        http-check send meth GET uri /readyz ver HTTP/1.1 hdr host localhost
        default-server proto h2 check inter 1s fall 2 resolvers docker init-addr libc,none
        server one kindred-1:8081
        server two kindred-2:8081

secrets:
  tokens:
    environment: KINDRED_TOKENS

volumes:
  data:
