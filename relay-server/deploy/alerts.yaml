# Prometheus rules. They expect the relays to be scraped as the job `relay`.
groups:
  - name: relay
    rules:
      - alert: RelayDown
        expr: up{job="relay"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
      - alert: RelayTicksLate
        expr: histogram_quantile(0.99, rate(relay_tick_lateness_seconds_bucket[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Over 1% of ticks are more than 10 ms late; look for CPU throttling"
      - alert: RelayTurnsPlayersAway
        expr: increase(relay_refusals_total{reason="full"}[5m]) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "The relay is full or overloaded; add relays"
      - alert: RelayNearlyFull
        expr: relay_matches / relay_match_limit > 0.9 or relay_utilisation_ratio > 0.7
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The relay will soon refuse matches; add relays"
      - alert: RelayDropsDatagrams
        expr: rate(relay_kernel_drops_total[5m]) > 0.001 * rate(relay_packets_received_total[5m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The kernel drops datagrams; raise net.core.rmem_max, or look for a flood"
      - alert: RelayPlayersLosePackets
        expr: relay_loss_ratio{percentile="50"} > 0.05 and ignoring(percentile) relay_players >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Most players lose over 5% of their packets; suspect the relay's own network"
      - alert: RelayRefusesWebSockets
        expr: rate(relay_web_refused_total[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Web sockets meet a limit; look for a flood, or for a proxy that web_proxy does not name"
      - alert: RelayCertificateStale
        expr: relay_web_certificate_stale == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The web certificate's files cannot be used, so an older one is served; the log says why"
      - alert: RelayRefusesTickets
        expr: rate(relay_refusals_total{reason=~"bad_ticket|expired|not_yet_valid"}[10m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Tickets are refused as {{ $labels.reason }}; check the backend and the clocks"
      - alert: RelayHasAnotherSecret
        expr: rate(relay_wrong_keys_total[10m]) > 0 and rate(relay_matches_started_total[10m]) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Tickets fit no secret and no match starts; compare secrets with the backend"
      - alert: RelayDesyncs
        expr: increase(relay_desyncs_total[1h]) > 5 + 0.05 * increase(relay_matches_started_total[1h])
        labels: {severity: warning}
        annotations:
          summary: "Many matches diverge; suspect the game's latest build"
      - alert: RelayWebhookBehind
        expr: min_over_time(relay_webhook_pending[10m]) > 0 unless (rate(relay_webhook_delivered_total[10m]) > 0 and rate(relay_webhook_failures_total[10m]) == 0)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "The backend does not take results; they wait in the spool"
      - alert: RelayOutputStalled
        expr: min_over_time(relay_output_pending[5m]) > 0 or increase(relay_output_failures_total[5m]) > 0
        labels: {severity: page}
        annotations:
          summary: "The relay's standard output is unread, full or closed; results wait in the spool"
      - alert: RelayCannotSpool
        expr: increase(relay_spool_failures_total[5m]) > 0
        labels: {severity: page}
        annotations:
          summary: "The spool's disk is full or stuck; a crash would lose undelivered results"
      - alert: RelaySpoolFull
        expr: relay_spool_full == 1
        labels: {severity: page}
        annotations:
          summary: "The spool has no room for more undelivered results, so the relay refuses new matches"
      - alert: RelaySpoolDamaged
        expr: relay_spool_damaged > 0
        labels: {severity: warning}
        annotations:
          summary: "Some results in the spool cannot be read; the log of the start names their files"
      - alert: RelayCannotRecord
        expr: increase(relay_record_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Replays are being cut short; check the disk"
