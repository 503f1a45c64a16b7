"""Simulated jets from Pythia 8: 13 TeV, no multiple interactions, anti-kT 0.8, no detector."""

import math

import pythia8mc

RADIUS = 0.8
MIN_PT = 520
MAX_PT = 660
MAX_ETA = 2
HARD_PARTICLE_INDICES = (5, 6)  # the outgoing particles of the hard process in Pythia's record
COMMON_SETTINGS = (
    "Beams:eCM = 13000",
    "PartonLevel:MPI = off",
    "PhaseSpace:pTHatMin = 500",
    "PhaseSpace:pTHatMax = 700",
    "24:onMode = off",
    "24:onIfAny = 1 2 3 4",
    "Print:quiet = on",
    "Random:setSeed = on",
)
PROCESSES = {
    "top": ("Top:gg2ttbar = on", "Top:qqbar2ttbar = on"),
    "W": ("WeakDoubleBoson:ffbar2WW = on",),
    "quark": ("HardQCD:qq2qq = on",),
    "gluon": ("HardQCD:gg2gg = on",),
}


def compute_offset(particle, axis):
    return particle.eta() - axis.eta(), math.remainder(particle.phi() - axis.phi(), math.tau)


def find_jets(event, jet_finder):
    """Yield the constituents of each jet that contains a particle of the hard process."""
    jet_finder.analyze(event)
    hard_particles = [event[event[index].iBotCopyId()] for index in HARD_PARTICLE_INDICES]
    for jet_index in range(jet_finder.sizeJet()):
        axis = jet_finder.p(jet_index)
        distance = min(math.hypot(*compute_offset(particle, axis)) for particle in hard_particles)
        if axis.pT() < MAX_PT and abs(axis.eta()) < MAX_ETA and distance < RADIUS / 2:
            particles = [event[index] for index in jet_finder.constituents(jet_index)]
            particles.sort(key=lambda particle: -particle.pT())
            offsets = [compute_offset(particle, axis) for particle in particles]
            yield {
                "part_pt": [particle.pT() for particle in particles],
                "part_deta": [delta_eta for delta_eta, _ in offsets],
                "part_dphi": [delta_phi for _, delta_phi in offsets],
            }


def generate_jets(jet_count):
    """Return at least `jet_count` jets of each label. Those of one collision share `event`."""
    jets = []
    event_number = 0
    for seed, (label, process) in enumerate(PROCESSES.items(), 1):
        pythia = pythia8mc.Pythia("", False)
        for setting in (*COMMON_SETTINGS, *process, f"Random:seed = {seed}"):
            pythia.readString(setting)
        if not pythia.init():
            raise RuntimeError(f"Pythia could not initialize the process for {label!r}")
        jet_finder = pythia8mc.SlowJet(-1, RADIUS, MIN_PT)  # anti-kT, on the visible particles
        target_count = len(jets) + jet_count
        while len(jets) < target_count:
            if pythia.next():
                event_number += 1
                identifiers = {"label": label, "event": event_number}
                jets += [identifiers | jet for jet in find_jets(pythia.event, jet_finder)]
    return jets
