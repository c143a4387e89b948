apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: relay
spec:
  fleetName: relay
  # The numbers count matches, of which one relay takes 200.
  policy:
    type: List
    list:
      key: matches
      bufferSize: 200
      minCapacity: 400
      maxCapacity: 20000
