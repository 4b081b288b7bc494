---
# Compiles NVIDIA's real module against Debian's real headers. It takes minutes, so `make test` leaves it out.
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
