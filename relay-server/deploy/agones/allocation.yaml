# The matchmaker creates one for each match, with the match's id in place of `match-1`. The
# answer's status.address and status.ports[0].port go into the tickets.
apiVersion: allocation.agones.dev/v1
kind: GameServerAllocation
spec:
  scheduling: Packed
  # A relay that is in use and has room, or else a fresh one.
  selectors:
    - gameServerState: Allocated
      matchLabels:
        agones.dev/fleet: relay
      matchExpressions:
        - {key: agones.dev/sdk-draining, operator: NotIn, values: ["true"]}
        - {key: frame-sync/overflow, operator: DoesNotExist}
      lists:
        matches:
          minAvailable: 1
    - gameServerState: Ready
      matchLabels:
        agones.dev/fleet: relay
      matchExpressions:
        - {key: agones.dev/sdk-draining, operator: NotIn, values: ["true"]}
        - {key: frame-sync/overflow, operator: DoesNotExist}
      lists:
        matches:
          minAvailable: 1
  lists:
    matches:
      addValues: [match-1]
