---
# Four Nomad clients with ACLs and TLS are upgraded under load. Someone else has made one of them ineligible, and the
# first controller is killed in mid-change. Nomad is real, and its device plugin is a stand-in.
scenario:
  test_sequence: [destroy, create, converge, idempotence, side_effect, verify, destroy]
