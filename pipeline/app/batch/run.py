"""Run a batch: list the input files, choose an executor and a sink, and print a summary."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from recognize.pipeline.app.batch.job import Job
from recognize.pipeline.app.batch.journal import find_journal
from recognize.pipeline.app.batch.progress import BatchStatistics, show_batch_progress
from recognize.pipeline.app.batch.scheduling import InlineExecutor, TaskExecutor, execute_in_order
from recognize.pipeline.app.batch.sinks import FileSink, Sink, StreamSink
from recognize.pipeline.app.overwrite import check_not_inputs
from recognize.pipeline.errors import UsageError
from recognize.pipeline.load.inputs import InputCollection
from recognize.pipeline.output.formats import OutputFormat, WholeFileFormat
from recognize.pipeline.output.text import format_page_name, format_page_text
from recognize.pipeline.results import PageResult


@dataclass(frozen=True)
class Batch:
    """A job, and the options that say where it runs and where its results are written."""

    job: Job
    output_format: OutputFormat
    output_path: Path | None = None  # None for stdout
    overwrite: bool = False
    resume: bool = False
    worker_count: int | None = None  # None for one per core
    scheduler_address: str | None = None  # of a Dask cluster; None for local workers
    option_files: tuple[Path, ...] = ()  # inputs other than scans, such as the template
    other_outputs: tuple[Path, ...] = ()  # existing files that the job itself may replace

    def run(self, paths: list[str]) -> BatchStatistics:
        """Read the files and directories in `paths`, write the results, and return the totals."""
        inputs = InputCollection(paths)
        self._check_outputs(inputs)
        statistics = BatchStatistics(skipped_count=inputs.skipped_count)

        # Generating a task hashes its file, so look ahead only far enough to detect a single task.
        remaining_tasks = self.job.generate_tasks(inputs.files)
        first_tasks = list(islice(remaining_tasks, 2))
        is_single_task = len(first_tasks) == 1
        tasks = chain(first_tasks, remaining_tasks)

        progress = show_batch_progress(len(inputs.files), statistics, enabled=not is_single_task)
        with (
            closing(self._create_executor(is_single_task)) as executor,
            progress as advance_progress,
            self._open_sink(inputs, is_single_task) as sink,
        ):
            for task, results in execute_in_order(tasks, executor, sink.get_cached_results):
                sink.add_results(task, results)
                for page in results:
                    statistics.add_page(page)
                    if page.error:
                        print(f"{format_page_name(page)}: {page.error}", file=sys.stderr)
                advance_progress(task.file_fraction)
            sink.finish()

        is_saved_without_errors = self.output_path is not None and not statistics.failed_count
        if statistics.page_count > 1 or inputs.has_directories or is_saved_without_errors:
            print(statistics, file=sys.stderr)
        return statistics

    def _check_outputs(self, inputs: InputCollection) -> None:
        """Raise UsageError if the batch would overwrite one of its inputs."""
        output_paths = list(self.other_outputs)
        if self.output_path:
            output_paths += [self.output_path, find_journal(self.output_path)]
        scan_names = (input_file.name for input_file in inputs.files)
        check_not_inputs(output_paths, chain(scan_names, self.option_files))

    def _create_executor(self, is_single_task: bool) -> TaskExecutor:
        if self.scheduler_address:
            from recognize.pipeline.app.batch.cluster import DaskExecutor

            executor = DaskExecutor(
                self.job, self.scheduler_address, max_running_tasks=self.worker_count
            )
            if not executor.thread_count:
                print(f"waiting for a worker to join {self.scheduler_address}", file=sys.stderr)
            return executor
        if is_single_task:
            return InlineExecutor(self.job)
        from recognize.pipeline.app.batch.processes import ProcessExecutor

        return ProcessExecutor(self.job, self.worker_count)

    def _open_sink(
        self, inputs: InputCollection, is_single_task: bool
    ) -> AbstractContextManager[Sink]:
        path = self.output_path
        if path and (path.is_file() or not path.exists()):
            return self._open_file_sink(path, inputs)
        return self._open_stream_sink(is_single_task)

    @contextmanager
    def _open_file_sink(self, path: Path, inputs: InputCollection) -> Iterator[Sink]:
        settings = {"model": self.job.model_name, **self.job.settings}
        sink = FileSink(
            path, self.output_format, settings, inputs, overwrite=self.overwrite, resume=self.resume
        )
        with closing(sink):
            try:
                yield sink
            except BaseException as error:
                error.add_note("The pages read so far are saved: add --resume to continue.")
                raise

    @contextmanager
    def _open_stream_sink(self, is_single_task: bool) -> Iterator[Sink]:
        """Yield a sink for stdout, or for an `output_path` that is a pipe or a device."""
        output_format = self.output_format
        if self.resume:
            raise UsageError("--resume needs --output FILE")
        if isinstance(output_format, WholeFileFormat):
            raise UsageError(f"--format {output_format.name} needs --output FILE")
        if output_format.name == "text" and (is_single_task or sys.stdout.isatty()):
            # Errors are printed to stderr, and would otherwise appear twice.
            output_format = replace(output_format, render_page=_format_page_unless_failed)
        if self.output_path:
            with self.output_path.open("w", newline="") as stream:
                yield StreamSink(stream, output_format)
        else:
            yield StreamSink(sys.stdout, output_format)


def _format_page_unless_failed(page: PageResult) -> str:
    return "" if page.error else format_page_text(page)
