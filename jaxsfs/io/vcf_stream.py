"""A VCF's records with all their fields, streamed through htslib, with the line of any fault."""

import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import count, islice
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import Any

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.text import open_text
from jaxsfs.io.vcf_header import VcfHeader

_CONTIGS_ADDED_SINGLY = 5_000  # htslib takes quadratic time over that, so more go into a copy's header
_CONTIG_NAME = re.compile(r'[^\s,<>"]+')
_HTS_LOG_OFF, _HTS_LOG_DEFAULT = 0, 3


class VcfStream(VcfHeader):
    def __init__(self, path: Path, contigs: dict[str, int]) -> None:
        super().__init__(path, contigs)
        self._known = {name for name, number in self.contigs.items() if number in self.declared}
        self._undeclared: list[str] = []
        self._blank_lines: set[int] | None = None
        if not self.declared:
            self._survey()

    def _survey(self) -> None:
        """Find the blank lines and the contigs that the header lacks."""
        names, self._blank_lines = set(), set()
        with open_text(self.path, errors="replace") as text:
            for number, line in islice(enumerate(text, 1), self.header_lines, None):
                if line.isspace():
                    self._blank_lines.add(number)
                else:
                    names.add(line.partition("\t")[0])
        self._undeclared = [name for name in names - self._known if _CONTIG_NAME.fullmatch(name)]
        self._known.update(self._undeclared)

    @contextmanager
    def _open(self, samples: list[str] | None) -> Iterator[Any]:
        import cyvcf2  # only VCFs pay for loading htslib

        with ExitStack() as stack:
            cyvcf2.cyvcf2.set_htslib_log_level(_HTS_LOG_OFF)
            stack.callback(cyvcf2.cyvcf2.set_htslib_log_level, _HTS_LOG_DEFAULT)
            source = self.path.absolute()  # so that htslib cannot take the name for a URL
            declarations = [f"##contig=<ID={name}>" for name in self._undeclared]
            if len(declarations) > _CONTIGS_ADDED_SINGLY:
                source = Path(stack.enter_context(TemporaryDirectory())) / "declared.vcf"
                with (
                    open_text(self.path, errors="replace") as text,
                    source.open("w", encoding="utf-8") as copy,
                ):
                    copy.write(text.readline() + "\n".join(declarations) + "\n")
                    copyfileobj(text, copy)
                declarations = []
            try:
                reader = stack.enter_context(closing(cyvcf2.VCF(str(source), lazy=True, samples=samples)))
                for declaration in declarations:
                    reader.add_to_header(declaration)
            except Exception as error:  # cyvcf2 raises the base class
                self._survey()  # reports a truncation
                raise InputError(
                    f"{self.path}, lines 1 to {self.header_lines}: the VCF header is malformed;"
                    " check the #CHROM line, that lines end in LF or CRLF, and that no sample appears twice"
                ) from error
            yield reader

    def records(self, samples: list[str] | None) -> Generator[tuple[int, str, Any], None, None]:
        """Yield the line, contig and record of each line that is not blank.

        On a contig that the header lacks, cyvcf2 hands over a record even if htslib failed to parse it, and
        reading its genotypes can crash the process. So the first irregular line triggers a survey, and the
        reading resumes there with every contig declared.
        """
        resume = 0
        while True:
            with self._open(samples) as reader:
                for line in count(self.header_lines + 1):
                    try:
                        record = next(reader)
                        contig = record.CHROM
                    except StopIteration:
                        return
                    except Exception:  # cyvcf2 raises the base class
                        contig = ""
                    if contig in self._known:
                        if line >= resume:
                            yield line, contig, record
                    elif self._blank_lines is None:
                        break
                    elif line not in self._blank_lines:
                        raise self.malformed(line)
            self._survey()
            resume = line
