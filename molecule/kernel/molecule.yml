---
# A virtual machine with a real kernel. Emulated, it is slow, so `make test` leaves it out.
scenario:
  test_sequence:
    - destroy
    - create
    - prepare
    - converge
    - verify
    - idempotence
    - side_effect # a reboot
    - verify
    - idempotence
    - side_effect maintain.yml # into a newer kernel, back, and into it again
    - verify
    - side_effect busy.yml
    - side_effect secure_boot.yml # a new guest, which ends with a key enrolled
    - side_effect failed_build.yml
    - converge
    - verify
    - verify signed.yml
    - destroy
