# Needs a Secret:
#   kubectl create secret generic relay-server --from-file=ticket.secret --from-file=webhook.secret
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: relay
spec:
  # The autoscaler sets the number of servers. One given here would override it at each apply.
  scheduling: Distributed
  # The servers with the most room, which are the emptiest, are the first to go.
  priorities:
    - type: List
      key: matches
      order: Descending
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
          labels:
            app.kubernetes.io/name: relay-server
          annotations:
            prometheus.io/scrape: "true"
            prometheus.io/port: "9777"
        spec:
          # The relay's drain timeout, and a minute for its last results.
          terminationGracePeriodSeconds: 600
          # The secrets belong to root, and the relay reads them by this group.
          securityContext:
            fsGroup: 65532
          # One relay to a node, so that a ticket's two relays do not die together.
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels:
                      app.kubernetes.io/name: relay-server
          # The kubelet makes the spool's directory for root.
          initContainers:
            - name: own-spool
              image: busybox:1.37
              command: [chown, "65532:65532", /spool]
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                runAsUser: 0
                capabilities:
                  drop: [ALL]
                  add: [CHOWN]
              volumeMounts:
                - name: spool
                  mountPath: /spool
          containers:
            - name: relay
              image: registry.example/relay-server:0.1.0
              args:
                - serve
                - --agones
                - --listen=:7777
                # Not 8080, which the sidecar takes.
                - --admin=:9777
                - --secret-file=/etc/relay-server/ticket.secret
                - --webhook=https://backend.example/results
                - --webhook-secret-file=/etc/relay-server/webhook.secret
                - --spool=/spool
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
                - name: spool
                  mountPath: /spool
          volumes:
            # It outlives the pod: the node's next relay delivers what this one left.
            - name: spool
              hostPath:
                path: /var/lib/relay-server/spool
                type: DirectoryOrCreate
            - name: secrets
              secret:
                secretName: relay-server
                defaultMode: 0440
