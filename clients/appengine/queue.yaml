queue:
  - name: mail
    rate: 100/s
  - name: held
    rate: 0/s
