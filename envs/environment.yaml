# For `snakemake --sdm conda`. The jobs use the seplimit that Snakemake itself sees.
# conda-forge has no TensorFlow for Python 3.14, so pip installs it, and all that must match it.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - awkward>=2.16
      - charset-normalizer>=3.5
      - filelock>=4.7
      - fsspec[http]>=2027.1
      - h5py>=3.15
      - hdf5plugin>=7
      - isal>=1.9
      - jax>=0.12
      - jinja2>=3.1
      - joblib>=1.6
      - lark>=1.3
      - matplotlib>=3.11
      - numba>=0.68
      - numpy>=2.5
      - onnx>=1.24
      - onnxruntime>=1.32
      - optax>=0.2
      - pandas>=3.1
      - platformdirs>=4.16
      - pyarrow>=27.0
      - pydantic>=2.14
      - pyyaml>=6.0
      - requests>=2.34
      - scikit-learn>=1.10
      - scipy>=1.18
      - tables>=3.12
      - tensorflow>=2.22
      - threadpoolctl>=3.8
      - tqdm>=4.70
      - uproot>=5.7.10
      - urllib3>=2.8
