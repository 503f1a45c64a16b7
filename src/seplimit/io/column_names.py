"""Naming conventions of CMS, ATLAS, LHCb, Belle II and TMVA for columns that are not inputs."""

import re

# TMVA numbers its classes in the order in which they were loaded, so class 0 is usually signal.
TMVA_CLASS_ID = "classID"
TMVA_CLASS_NAME = "className"

# The patterns match the output of `normalize_name`: lower-case tokens joined by underscores.
ROW_INDEX = re.compile(r"index|idx|id|row|level_0")
IDENTIFIER = re.compile(
    r"""(rdf_?|mc_?|i_?|(evt|event)_(info_)?)?
        (run|event|evt|entry|lumi|ls|lb|fill|experiment|production|candidate|sample|dataset
        |process|file(_?name)?|uid|uuid)
    |(.+_)?(mc|rnd|random)?
        (run|event|evt|ev|entry|row|lumi|lb|fill|orbit|exp|experiment|production|candidate|sample
        |dataset|process|proc|file|collision)_?(number|num|nb|no|nr|id|index|idx)
    |(.+_)?((mc)?channel_?(number|num)|lumi(nosity)?_?(block|section|sec)|dsid|bcid|bx
        |bunch_?crossing(_id)?|bc_?type|event_?in_?sequence|time_?stamp(_ns_offset)?|gps_?time
        |(odin|l0_?du|hlt\d?)_?tck)""",
    re.VERBOSE,
)
WEIGHT = re.compile(
    r"""(.+_)?([a-z]*(weights?|wgts?|wght)\d*|scale_?factors?|cross_?section|x_?sec(tion)?
        |k_?fac(tor)?|filt(er)?_?eff|sum_?w2?)(_.+)?
    |(gen|mc|pu|pileup|lumi|evt|event|tot|total|nominal|norm|flat|xs)_?wt?
    |wt?_?(gen|mc|pu|pileup|lumi|evt|event|tot|total|nominal|norm|flat|xs)
    |.+_sw|xs|lumi(nosity)?""",
    re.VERBOSE,
)
# Flavour-tagging discriminants and PUPPI weights are called weights, but are inputs.
NOT_EVENT_WEIGHT = re.compile(r"(.+_)?puppi.*|(?!weight)(.+_)?(mv[12]|dl1|gn[12]|ip[23]_?d|sv1).*")
SCALE_FACTOR = re.compile(r"(.+_)?sf(_.+)?")
KINEMATIC_SUFFIX = re.compile(r".+_(pt|eta|phi|mass|energy|charge|[xyz])")
TRUTH_LABEL = re.compile(
    r"""(label|target|class)(_.+)?|(.+_)?(truth_?label(_id)?|bkgcat|trueid|mc_errors|mc_pdg
        |is_(extended_)?signal(_accept_.+)?|is_(not_)?continuum_event|gen_ttbar_id)""",
    re.VERBOSE,
)
COUNT = re.compile(r"(n|num)_(?!e(vent|vt|ntry)$).+|.+_(n|count|multiplicity)|n(jet|lep|tr|hit).*")
# The common prefix of one classifier's outputs, as in score_H and score_QCD.
SCORE_PREFIX = re.compile(
    r"(.+_)??(scores?|prob(s|a|ability)?|logits?|outputs?|pred(s|iction)?|node)_"
)


def normalize_name(name: str) -> str:
    """Convert a column name to the form that this module's patterns match.

    Parameters
    ----------
    name
        A name such as ``EventInfoAuxDyn:runNumber``.

    Returns
    -------
    str
        Its tokens in lower case, joined by underscores: ``event_info_aux_dyn_run_number``.
    """
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))
