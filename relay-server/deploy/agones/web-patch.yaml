# Gives the Fleet a web listener. The certificate must hold the nodes' names, as a wildcard does:
#   kubectl create secret tls relay-web --cert fullchain.pem --key privkey.pem
#   kubectl patch --local -f fleet.yaml --type json --patch-file web-patch.yaml -o yaml | kubectl apply -f -
# A ticket's `web` is then https://, the allocated node's name, and the port named `web-tcp`.
- op: add
  path: /spec/template/spec/ports/-
  value: {name: web, protocol: TCPUDP, portPolicy: Dynamic, containerPort: 7778}
- op: add
  path: /spec/template/spec/template/spec/containers/0/env
  value:
    - {name: RELAY_WEB, value: ":7778"}
    - {name: RELAY_WEB_CERT, value: /etc/relay-web/tls.crt}
    - {name: RELAY_WEB_KEY, value: /etc/relay-web/tls.key}
- op: add
  path: /spec/template/spec/template/spec/containers/0/volumeMounts/-
  value: {name: web, mountPath: /etc/relay-web, readOnly: true}
- op: add
  path: /spec/template/spec/template/spec/volumes/-
  value: {name: web, secret: {secretName: relay-web, defaultMode: 0440}}
