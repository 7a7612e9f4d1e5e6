version: 1
records: 200
complete: true
accepted:
  - 'missing:no'
  - duplicates

keys:
  label:
    dtype: int64
    shape: []
    required: true
    role: label
    classes: [cat, dog]
    values: [0, 1]
    seen:
      shares: {'0': 0.55, '1': 0.45}
  'no':
    dtype: int64
    shape: []
    required: 0.5
    role: id
    min: 0
    max: 1000
    seen:
      presence: 0.9
      empty: 0.01
      commonest: 0.0056
  objects/box:
    dtype: float
    shape: [4]
    role: box
    of: pixels
    group: objects
    box: yxyx
    unit: fraction
    max_length: 400
    seen:
      not_finite: 0.001
      quantiles: [0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99]
      lengths: [4, 4, 4, 8, 12, 20, 24]
  pixels:
    dtype: bytes
    shape: []
    required: true
    content: raw:uint8[4,4,3]
    seen:
      sizes: [48, 48, 48, 48, 48, 48, 48]

feature_lists:
  t:
    dtype: int64
    shape: []
