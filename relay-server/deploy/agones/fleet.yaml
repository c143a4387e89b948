# Needs a Secret: kubectl create secret generic relay-server --from-file=ticket.secret
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: relay
spec:
  replicas: 2
  # A ticket's two relays should not share a node.
  scheduling: Distributed
  # An update skips allocated servers. This label tells them to drain.
  allocationOverflow:
    labels:
      frame-sync/overflow: "true"
  template:
    spec:
      ports:
        - name: relay
          protocol: UDP
          portPolicy: Dynamic
          containerPort: 7777
      health:
        initialDelaySeconds: 10
        periodSeconds: 5
        failureThreshold: 3
      lists:
        matches:
          # Below the relay's own limit, which leaves room for matches that move here.
          capacity: 200
      # The relay drains on SIGTERM.
      eviction:
        safe: Always
      template:
        metadata:
          annotations:
            prometheus.io/scrape: "true"
            prometheus.io/port: "9100"
        spec:
          # The relay's drain timeout, and a minute for its last results.
          terminationGracePeriodSeconds: 600
          containers:
            - name: relay
              image: registry.example/relay-server:0.1.0
              args:
                - serve
                - --agones
                - --listen=:7777
                # Not 8080, which the sidecar takes.
                - --admin=:9100
                - --secret-file=/etc/relay-server/ticket.secret
                - --workers=2
                - --drain-timeout=9m
                - --limit=matches=500
                - --limit=memory_bytes=1GiB
              # No CPU limit: throttling makes ticks late.
              resources:
                requests:
                  cpu: "2"
                  memory: 1536Mi
                limits:
                  memory: 1536Mi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                runAsNonRoot: true
                runAsUser: 65532
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - name: secrets
                  mountPath: /etc/relay-server
                  readOnly: true
          volumes:
            - name: secrets
              secret:
                secretName: relay-server
