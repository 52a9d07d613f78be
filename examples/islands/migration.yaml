description: Two islands that parted and went on exchanging migrants, while the west grew.
time_units: generations
demes:
  - name: ancestral
    epochs: [{start_size: 2000, end_time: 3000}]
  - name: west
    ancestors: [ancestral]
    epochs: [{start_size: 500, end_size: 4000}]
  - name: east
    ancestors: [ancestral]
    epochs: [{start_size: 1000}]
migrations:
  - {demes: [west, east], rate: 0.0005}
