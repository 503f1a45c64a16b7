# Text files that seplimit 0.2.0 (92cb2a7) wrote: part of `seplimit init`, and a run on synthetic
# events. The server's address is replaced, and Snakemake's metadata has no conda environment.
Snakefile: |
  # On the upper limit of separability: the paper's figures and tables, and your own studies.

  from snakemake.logging import logger
  from snakemake.settings.enums import Quietness
  from snakemake.utils import min_version

  min_version("9.27")


  configfile: "config/config.yaml"


  report: "workflow/report/workflow.rst"


  include: "workflow/rules/version.smk"
  include: "workflow/rules/common.smk"
  include: "workflow/rules/events.smk"
  include: "workflow/rules/measure.smk"
  include: "workflow/rules/questions.smk"
  include: "workflow/rules/show.smk"


  rule all:
      default_target: True
      input:
          PLAN.targets(),
          rules.page.output,


  if workflow.is_main_process:
      is_quiet = Quietness.ALL in (workflow.output_settings.quiet or ())
      logger.addHandler(Console(Path(rules.page.output.page), is_quiet))


  onstart:
      begin(Path(RUN), config, PLAN.targets())
.seplimit.json: |
  {
   "Snakefile": "09928599c1e8210b",
   "config/README.md": "b2762100d3225ab6",
   "config/config.yaml": "7292f463b7f238a3",
   "config/datasets.md": "0b77dcc35eea120e",
   "config/demo.yaml": "d90f7c0f216aa940",
   "config/paper.yaml": "9c43fc06a2a9db5e",
   "envs/environment.yaml": "c1b04325323e6ae7",
   "envs/pins.txt": "c463f001bb66da13",
   "scripts/convert.py": "af405a5c2081cb18",
   "scripts/discriminants.py": "6f4c993defb04094",
   "scripts/download.py": "dcbc681250ad4679",
   "scripts/figure.py": "a3c73760e05dcf42",
   "scripts/growth.py": "6edad47f5cab1bee",
   "scripts/job.py": "d508a92d10fdcf22",
   "scripts/ksg.py": "3e2260bff2f8152a",
   "scripts/limits.py": "5e6d2b86b8a271b2",
   "scripts/networks.py": "701434e049cfe4ac",
   "scripts/page.py": "6594f3faaa86f59d",
   "scripts/question.py": "5b8d7ba0d9422276",
   "scripts/split.py": "f0d38c1a40466fe5",
   "scripts/summary.py": "6abfd37bce74f1be",
   "scripts/table.py": "41a0c1be2444afa4",
   "scripts/timing.py": "e50e143958c6f2be",
   "workflow/profiles/slurm/config.yaml": "e97f1c09dffa47be",
   "workflow/report/caption.rst": "ba92d324c557ceca",
   "workflow/report/workflow.rst": "90ab73727305d8b1",
   "workflow/rules/common.smk": "0502ac65414865e6",
   "workflow/rules/events.smk": "bfe41f07d498fd7f",
   "workflow/rules/measure.smk": "7bed03b0f865b76d",
   "workflow/rules/questions.smk": "b54729917e91b58d",
   "workflow/rules/show.smk": "acf31ac9f2e4b60c",
   "workflow/rules/version.smk": "4b1cdb95db6dfa45"
  }
config/config.yaml: |
  run: run
  datasets:
    events:
      urls:
      - SERVER_URL
      events: 300
      subsets: 2
      synthetic: true
  studies:
    s:
      dataset: events
      variables:
      - x1
      epochs: 2
scripts/download.py: |
  import sys
  from pathlib import Path

  from job import outputs, settings, terminal

  from seplimit.files.download import fetch
  from seplimit.pipeline.files import write_json

  sys.stderr = terminal  # for the progress bar
  # The file itself is no output: Snakemake deletes those whenever it reruns a job.
  fetch(settings["urls"], settings["sha256"], settings["rows"], Path(settings["cache"]))
  write_json(outputs.receipt, settings)
workflow/rules/version.smk: |
  # First, since the other rules import modules that another version may not have.

  from seplimit.version import __version__

  WRITTEN_BY = "0.2.0"
  if WRITTEN_BY != __version__:
      raise SystemExit(
          f"This folder is from seplimit {WRITTEN_BY}, but {__version__} is installed; "
          f"run `seplimit init --update {workflow.basedir}`"
      )
workflow/report/caption.rst: |
  {{ snakemake.params.caption | replace("|", "\\|") }}
results/run/config.yaml: |
  run: run
  datasets:
    events:
      urls: ['SERVER_URL']
      events: 300
      subsets: 2
      synthetic: true
  studies:
    s:
      dataset: events
      variables: [x1]
      epochs: 2
results/run/events/events.download.json: |
  {"cache": "resources", "rows": 300, "sha256": null, "urls": ["SERVER_URL"]}
results/run/events/events.origin.json: |
  {"dataset": "events", "events": 300, "sha256": {"resources/1ba5ef23fc92/first-320-a.csv.gz": "499770d55dce2a9a490872b66ca0f60385ef44969befab54c13151a134915096"}, "notes": [], "sources": [{"file": "resources/1ba5ef23fc92/first-320-a.csv.gz", "role": "labelled", "read": 300, "kept": 300, "sum_of_weights": 300.0, "effective_count": 300.0}]}
results/run/studies/s/limits/1-1.json: |
  {"study": "s", "stage": "limits", "rows": [{"step": 1, "limit": 0.5517843096115204, "error": 0.04880303754629601, "low": 0.4534835932106081, "high": 0.6650347945622035, "floor": 0.5362794705786891, "converged": true, "max_auc": 0.9671939831668008, "events": 300, "objects": "", "warning": "", "capped": false}]}
.snakemake/seplimit/run: ''
.snakemake/metadata/cmVzdWx0cy9ydW4vZXZlbnRzL2V2ZW50cy5kb3dubG9hZC5qc29u: |
  {"rule": "download", "input": [], "log": ["results/run/logs/download/events.log"], "shellcmd": null, "params": ["'{\"cache\": \"resources\", \"rows\": 300, \"sha256\": null, \"urls\": [\"SERVER_URL\"]}'"], "code": "        \"../../scripts/download.py\"\n", "record_format_version": 6, "conda_env": null, "container_img_url": null, "software_stack_hash": "d41d8cd98f00b204e9800998ecf8427e", "job_hash": 5894282423425, "starttime": 1799396760.4760566, "endtime": 1799396762.3079958, "incomplete": false, "external_jobid": null, "input_checksums": {}}
.snakemake/metadata/cmVzdWx0cy9ydW4vZXZlbnRzL2V2ZW50cy5vcmlnaW4uanNvbg==: |
  {"rule": "convert", "input": ["results/run/events/events.download.json"], "log": ["results/run/logs/convert/events.log"], "shellcmd": null, "params": ["'{\"code\": \"b071b20fa986\", \"dataset\": {\"background\": [], \"background_label\": [], \"background_weight\": null, \"columns\": [], \"cut\": null, \"events\": 300, \"exclude\": [], \"generator\": null, \"group\": null, \"label\": null, \"path\": [], \"scale\": {}, \"sha256\": null, \"signal\": [], \"signal_weight\": null, \"urls\": [\"SERVER_URL\"], \"variables\": [], \"weight\": null}, \"files\": [], \"seed\": 1}'"], "code": "        \"../../scripts/convert.py\"\n", "record_format_version": 6, "conda_env": null, "container_img_url": null, "software_stack_hash": "d41d8cd98f00b204e9800998ecf8427e", "job_hash": 5894282450639, "starttime": 1799396762.384089, "endtime": 1799396765.807961, "incomplete": false, "external_jobid": null, "input_checksums": {"results/run/events/events.download.json": "sha256:ca644f8351742033b88fef04b359f63c18a0d619682c41670c5530fcafdcc04d"}}
.snakemake/metadata/cmVzdWx0cy9ydW4vZXZlbnRzL2V2ZW50cy5wYXJxdWV0: |
  {"rule": "convert", "input": ["results/run/events/events.download.json"], "log": ["results/run/logs/convert/events.log"], "shellcmd": null, "params": ["'{\"code\": \"b071b20fa986\", \"dataset\": {\"background\": [], \"background_label\": [], \"background_weight\": null, \"columns\": [], \"cut\": null, \"events\": 300, \"exclude\": [], \"generator\": null, \"group\": null, \"label\": null, \"path\": [], \"scale\": {}, \"sha256\": null, \"signal\": [], \"signal_weight\": null, \"urls\": [\"SERVER_URL\"], \"variables\": [], \"weight\": null}, \"files\": [], \"seed\": 1}'"], "code": "        \"../../scripts/convert.py\"\n", "record_format_version": 6, "conda_env": null, "container_img_url": null, "software_stack_hash": "d41d8cd98f00b204e9800998ecf8427e", "job_hash": 5894282450639, "starttime": 1799396762.3839288, "endtime": 1799396765.807961, "incomplete": false, "external_jobid": null, "input_checksums": {"results/run/events/events.download.json": "sha256:ca644f8351742033b88fef04b359f63c18a0d619682c41670c5530fcafdcc04d"}}
.snakemake/metadata/cmVzdWx0cy9ydW4vZXZlbnRzL2V2ZW50cy5zcGxpdC5ucHo=: |
  {"rule": "split", "input": ["results/run/events/events.parquet"], "log": ["results/run/logs/split/events.log"], "shellcmd": null, "params": ["'{\"code\": \"f8694ad62ea0\", \"seed\": 1, \"signal_label\": null, \"subsets\": 2}'"], "code": "        \"../../scripts/split.py\"\n", "record_format_version": 6, "conda_env": null, "container_img_url": null, "software_stack_hash": "d41d8cd98f00b204e9800998ecf8427e", "job_hash": 5894282455180, "starttime": 1799396765.8620684, "endtime": 1799396768.7529569, "incomplete": false, "external_jobid": null, "input_checksums": {"results/run/events/events.parquet": "sha256:113c4b59f3a4d9e52f0f20660402e38b4c265bc7e79975eb2ce69378de5f0c72"}}
.snakemake/metadata/cmVzdWx0cy9ydW4vc3R1ZGllcy9zL2xpbWl0cy8xLTEuanNvbg==: |
  {"rule": "limits", "input": ["results/run/events/events.parquet", "results/run/events/events.split.npz"], "log": ["results/run/logs/limits/s.1-1.log"], "shellcmd": null, "params": ["'{\"cap\": 100000, \"code\": \"8a82d365cb6e\", \"last_step\": 1, \"seed\": 1, \"steps\": [{\"number\": 1, \"variables\": [\"x1\"]}]}'"], "code": "        \"../../scripts/limits.py\"\n", "record_format_version": 6, "conda_env": null, "container_img_url": null, "software_stack_hash": "d41d8cd98f00b204e9800998ecf8427e", "job_hash": 5894282453480, "starttime": 1799396768.7998157, "endtime": 1799396773.1200252, "incomplete": false, "external_jobid": null, "input_checksums": {"results/run/events/events.parquet": "sha256:113c4b59f3a4d9e52f0f20660402e38b4c265bc7e79975eb2ce69378de5f0c72", "results/run/events/events.split.npz": "sha256:89a126c0830058ea5bf0491251e8564525b5e87565c8f7e42beca623d5f603dd"}}
