# A shop with two servers: a cache that may forget, and a queue that must not.
services:
  cache:
    image: valkey/valkey:9.1-alpine
    command: >
      valkey-server
      --save ""
      --maxmemory 384mb
      --maxmemory-policy allkeys-lru
      --requirepass ${CACHE_PASSWORD}
    mem_limit: 512m

  queue:
    image: redis:7.4
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory
      - 1gb
      - --maxmemory-policy
      - allkeys-lru
      - --requirepass
      - ${QUEUE_PASSWORD}
    mem_limit: 2g
    volumes:
      - queue-data:/data

volumes:
  queue-data:
