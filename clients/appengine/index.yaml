indexes:
  - kind: Address
    properties:
      - name: city
      - name: zip
        direction: desc
