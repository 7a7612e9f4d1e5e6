from tests.support import write
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.progress import Progress
from tfrbrowse.pipeline.selection import Selection


def test_progress_tells_a_rate_and_the_time_left():
    quarter = Progress(1200, 0.25, stored_bytes=60_000_000, seconds=30)
    assert str(quarter) == "1,200 records, 2.0 MB/s, 0:01:30 left"
    assert str(Progress(1, None)) == "1 record"


def test_each_pass_names_its_step(tmp_path):
    path, seen = write(tmp_path / "in.tfrecord", [{"id": 1}, {"id": 1}]), []
    Job(Dataset([str(path)]), Selection(unique=True), on_progress=seen.append).full_schema()
    ends = [progress for progress in seen if progress.finished]
    assert [(end.step, end.records) for end in ends] == [("--unique", 2), ("", 1)]
    assert all(end.seconds > 0 and end.fraction == 1 for end in ends)
