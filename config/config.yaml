# The paper on the first 500,000 events of each UCI sample. README.md beside this file has every key.
run: uci
seed: 1

defaults:  # for every study that does not set its own
  hidden: [34, 27]
  epochs: 100
  patience: 15
  limit_events: 100000

datasets:
  higgs:
    urls:
      - https://archive.ics.uci.edu/ml/machine-learning-databases/00280/HIGGS.csv.gz
      - https://mlphysics.ics.uci.edu/data/higgs/HIGGS.csv.gz
    events: 500000
    title: HIGGS
    credit: UCI simulation
    columns: [label,
      lepton_pT, lepton_eta, lepton_phi, missing_energy_magnitude, missing_energy_phi,
      jet_1_pt, jet_1_eta, jet_1_phi, jet_1_b_tag, jet_2_pt, jet_2_eta, jet_2_phi, jet_2_b_tag,
      jet_3_pt, jet_3_eta, jet_3_phi, jet_3_b_tag, jet_4_pt, jet_4_eta, jet_4_phi, jet_4_b_tag,
      m_jj, m_jjj, m_lv, m_jlv, m_bb, m_wbb, m_wwbb]
  susy:
    urls:
      - https://archive.ics.uci.edu/ml/machine-learning-databases/00279/SUSY.csv.gz
      - https://mlphysics.ics.uci.edu/data/susy/SUSY.csv.gz
    events: 500000
    title: SUSY
    credit: UCI simulation
    columns: [label,
      lepton_1_pT, lepton_1_eta, lepton_1_phi, lepton_2_pT, lepton_2_eta, lepton_2_phi,
      missing_energy_magnitude, missing_energy_phi,
      MET_rel, axial_MET, M_R, M_TR_2, R, MT2, S_R, M_Delta_R, dPhi_r_b, cos_theta_r1]
  gaussian_ladder: {generator: gaussian_ladder, events: 20000, title: Gaussians}
  gaussian_shifts: {generator: gaussian_shifts, events: 100000, title: Gaussians}
  gaussian_widths: {generator: gaussian_widths, events: 20000, title: Gaussians of widths 1 and 2}
  hzz: {generator: hzz, events: 420000, title: H → ZZ → 4 leptons}

studies:
  gaussian_separation:  # Figure 1
    dataset: gaussian_ladder
    at_a_time: 5
    hidden: [11, 4]
    epochs: 10
    limit_events: 0
  gaussian_variables:  # Figure 2
    dataset: gaussian_shifts
    variables: [x1, x2, x3, x4, x5]
    prefixes: true
    hidden: [13, 6]
    epochs: 25
    limit_events: 0
  gaussian_redundant:  # Figure 3
    dataset: gaussian_shifts
    variables: [x1, x2, x3, x2+x3, exp(x2+x3), x4, x5]
    prefixes: true
    hidden: [13, 6]
    epochs: 25
    limit_events: 0
  gaussian_undertrained:
    dataset: gaussian_widths
    hidden: [11, 4]
    limit_events: 0
    variants:
      1 node: {hidden: [1]}
      3 nodes: {hidden: [3]}
      1 epoch: {epochs: 1}
      4 epochs: {epochs: 4}
  higgs_high:  # Figure 4, Tables I and II
    dataset: higgs
    variables: [m_jj, m_jjj, m_lv, m_jlv, m_bb, m_wbb, m_wwbb]
    prefixes: true
    discriminants: all
  higgs_low:
    dataset: higgs
    variables: [lepton_*, missing_*, jet_*]
  higgs_all:
    dataset: higgs
  susy_low:  # Figure 5, Table III
    dataset: susy
    variables: [lepton_1_pT, lepton_1_eta, lepton_1_phi, lepton_2_pT, lepton_2_eta, lepton_2_phi,
      missing_energy_magnitude, missing_energy_phi]
    hidden: [24, 17]
  susy_high:  # Figure 5, Table III
    dataset: susy
    variables: [MET_rel, axial_MET, M_R, M_TR_2, R, MT2, S_R, M_Delta_R, dPhi_r_b, cos_theta_r1]
    hidden: [24, 17]
  susy_all:  # Figures 5 and 6, Table III
    dataset: susy
    prefixes: true
    hidden: [24, 17]
    discriminants: all
  hzz:  # Prosper's example
    dataset: hzz
    hidden: [20, 12]
    epochs: 30
    discriminants: all
