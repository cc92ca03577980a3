indexes:
  - kind: Greeting
    ancestor: yes
    properties:
      - name: date
        direction: desc
