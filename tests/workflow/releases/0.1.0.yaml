# Text files that seplimit 0.1.0 (0345b6d) wrote: part of `seplimit init`, and a run on synthetic
# events. The server's address is replaced, and Snakemake's metadata has no conda environment.
Snakefile: |
  # On the upper limit of separability: the paper's figures and tables, and your own studies.

  from snakemake.utils import min_version

  min_version("9.10")


  configfile: "config/config.yaml"


  report: "workflow/report/workflow.rst"


  include: "workflow/rules/common.smk"
  include: "workflow/rules/events.smk"
  include: "workflow/rules/measure.smk"
  include: "workflow/rules/show.smk"


  rule all:
      default_target: True
      input:
          PLAN.targets(),
          rules.provenance.output,


  onstart:
      begin(Path(RUN), config, PLAN.targets())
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

  from seplimit.events.download import fetch
  from seplimit.pipeline.files import write_json

  sys.stderr = terminal  # for the progress bar
  # The file itself is no output: Snakemake deletes those whenever it reruns a job.
  fetch(settings["urls"], settings["sha256"], settings["rows"], Path(settings["cache"]))
  write_json(outputs.receipt, settings)
scripts/provenance.py: |
  from job import inputs, outputs

  from seplimit.pipeline.files import read_json, write_json
  from seplimit.pipeline.record import CODE, code_digest, versions

  code = {stage: code_digest(stage) for stage in CODE}
  sources = [read_json(file) for file in inputs.sources]
  write_json(outputs.record, {"versions": versions(), "code": code, "inputs": sources})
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
results/run/events/events.source.json: |
  {"dataset": "events", "events": 300, "sha256": {"resources/caa1ad208a01/first-320-a.csv.gz": "108efcba884afedf5ff136cdfbc2c12eff732540e39f3df0ac8951a44c68c381"}, "notes": []}
results/run/studies/s/limits/1-1.json: |
  {"study": "s", "stage": "limits", "rows": [{"step": 1, "limit": 0.5312413250393699, "error": 0.05400782014723772, "floor": 0.48683248137641266, "converged": true, "events": 300, "capped": false, "max_auc": 0.9352712561611747, "warning": ""}]}
.snakemake/seplimit/run: ''
.snakemake/metadata/cmVzdWx0cy9ydW4vZXZlbnRzL2V2ZW50cy5kb3dubG9hZC5qc29u: |
  {"rule": "download", "input": [], "log": ["results/run/logs/download/events.log"], "shellcmd": null, "params": ["'{\"cache\": \"resources\", \"rows\": 300, \"sha256\": null, \"urls\": [\"SERVER_URL\"]}'"], "code": "        \"../../scripts/download.py\"\n", "record_format_version": 6, "conda_env": null, "container_img_url": null, "software_stack_hash": "d41d8cd98f00b204e9800998ecf8427e", "job_hash": 5924887204220, "starttime": 1799396730.8721056, "endtime": 1799396732.815306, "incomplete": false, "external_jobid": null, "input_checksums": {}}
.snakemake/metadata/cmVzdWx0cy9ydW4vZXZlbnRzL2V2ZW50cy5wYXJxdWV0: |
  {"rule": "convert", "input": ["results/run/events/events.download.json"], "log": ["results/run/logs/convert/events.log"], "shellcmd": null, "params": ["'{\"dataset\": {\"background\": [], \"columns\": [], \"cut\": null, \"events\": 300, \"exclude\": [], \"generator\": null, \"label\": null, \"path\": [], \"sha256\": null, \"signal\": [], \"urls\": [\"SERVER_URL\"], \"variables\": [], \"weight\": null}, \"seed\": 1}'"], "code": "        \"../../scripts/convert.py\"\n", "record_format_version": 6, "conda_env": null, "container_img_url": null, "software_stack_hash": "d41d8cd98f00b204e9800998ecf8427e", "job_hash": 5924887215850, "starttime": 1799396732.867721, "endtime": 1799396737.020296, "incomplete": false, "external_jobid": null, "input_checksums": {"results/run/events/events.download.json": "sha256:64f119cdde9a77b3f434f2f46e338167007d7c0b09f2107cedc67029b2d94be9"}}
.snakemake/metadata/cmVzdWx0cy9ydW4vZXZlbnRzL2V2ZW50cy5zb3VyY2UuanNvbg==: |
  {"rule": "convert", "input": ["results/run/events/events.download.json"], "log": ["results/run/logs/convert/events.log"], "shellcmd": null, "params": ["'{\"dataset\": {\"background\": [], \"columns\": [], \"cut\": null, \"events\": 300, \"exclude\": [], \"generator\": null, \"label\": null, \"path\": [], \"sha256\": null, \"signal\": [], \"urls\": [\"SERVER_URL\"], \"variables\": [], \"weight\": null}, \"seed\": 1}'"], "code": "        \"../../scripts/convert.py\"\n", "record_format_version": 6, "conda_env": null, "container_img_url": null, "software_stack_hash": "d41d8cd98f00b204e9800998ecf8427e", "job_hash": 5924887215850, "starttime": 1799396732.8678524, "endtime": 1799396737.020296, "incomplete": false, "external_jobid": null, "input_checksums": {"results/run/events/events.download.json": "sha256:64f119cdde9a77b3f434f2f46e338167007d7c0b09f2107cedc67029b2d94be9"}}
.snakemake/metadata/cmVzdWx0cy9ydW4vZXZlbnRzL2V2ZW50cy5zcGxpdC5ucHo=: |
  {"rule": "split", "input": ["results/run/events/events.parquet"], "log": ["results/run/logs/split/events.log"], "shellcmd": null, "params": ["'{\"seed\": 1, \"signal_label\": null, \"subsets\": 2}'"], "code": "        \"../../scripts/split.py\"\n", "record_format_version": 6, "conda_env": null, "container_img_url": null, "software_stack_hash": "d41d8cd98f00b204e9800998ecf8427e", "job_hash": 5924887209160, "starttime": 1799396737.086589, "endtime": 1799396739.2121425, "incomplete": false, "external_jobid": null, "input_checksums": {"results/run/events/events.parquet": "sha256:dcb4c21b34b8f0b4d942b016b69ab21cc8e5c48e5860149b2a1bf82a1b2edae3"}}
.snakemake/metadata/cmVzdWx0cy9ydW4vc3R1ZGllcy9zL2xpbWl0cy8xLTEuanNvbg==: |
  {"rule": "limits", "input": ["results/run/events/events.parquet", "results/run/events/events.split.npz"], "log": ["results/run/logs/limits/s.1-1.log"], "shellcmd": null, "params": ["'{\"cap\": 100000, \"code\": \"194c275c05b1\", \"last_step\": 1, \"seed\": 1, \"steps\": [{\"number\": 1, \"variables\": [\"x1\"]}]}'"], "code": "        \"../../scripts/limits.py\"\n", "record_format_version": 6, "conda_env": null, "container_img_url": null, "software_stack_hash": "d41d8cd98f00b204e9800998ecf8427e", "job_hash": 5924887175350, "starttime": 1799396739.2637503, "endtime": 1799396747.413043, "incomplete": false, "external_jobid": null, "input_checksums": {"results/run/events/events.parquet": "sha256:dcb4c21b34b8f0b4d942b016b69ab21cc8e5c48e5860149b2a1bf82a1b2edae3", "results/run/events/events.split.npz": "sha256:d72a9eb7030184fb13a822869ff9a98104ea994841eb8530d884d1fa27efdcf9"}}
