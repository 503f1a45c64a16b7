# The paper's full size: whole files, checked, and every epoch.
run: paper

defaults:
  patience: null

datasets:
  higgs:
    events: 5000000
    sha256: ea302c18164d4e3d916a1e2e83a9a8d07069fa6ebc7771e4c0540d54e593b698
  susy:
    events: 5000000
    sha256: be56cb5598da8ece4b13912230ee713bab8b3431a7d118e0054ffdf3a2f25664

studies:
  higgs_high: {epochs: 1000}
