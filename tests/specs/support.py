from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.pipeline.job import Job
from tfrbrowse.specs import checking
from tfrbrowse.specs.judging.passes import sample_schema
from tfrbrowse.specs.script import Script


def report_of(data, run=None):
    """Of train.py, in this process: a worker would import TensorFlow anew for each test."""
    job = Job(Dataset([data]))
    outcome = checking.read(job, Script.read("train.py", []), sample_schema(job), None, run)
    return checking.judge(job, outcome, run).review.report if run or outcome.can_be_judged else None


def verdict_of(data, run=None):
    report = report_of(data, run)
    return "asks" if report is None else report.verdict
