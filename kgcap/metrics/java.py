"""The two Java programs in pycocoevalcap: Stanford's PTB tokeniser and METEOR.

pycocoevalcap's own wrappers write into site-packages, break in a German locale, and lose their
place at a line break in a caption. These run the same jars with the same options.
"""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from pycocoevalcap.meteor import meteor
from pycocoevalcap.tokenizer import ptbtokenizer

from kgcap.errors import KgcapError
from kgcap.metrics.bootstrap import Measure

_JAVA = ["java", "-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"]
_PTB_JAR = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
_METEOR_JAR = Path(meteor.__file__).with_name(meteor.METEOR_JAR)


def has_java() -> bool:
    """Ask it to run: macOS has a `java` command even where Java is not installed."""
    if not shutil.which("java"):
        return False
    return subprocess.run(["java", "-version"], capture_output=True).returncode == 0


def ptb_tokenize(captions: Sequence[str]) -> list[list[str]]:
    if not has_java():
        raise KgcapError("The ptb tokenizer needs Java. Install Java, or use the spacy tokenizer.")
    program = ["-cp", str(_PTB_JAR), "edu.stanford.nlp.process.PTBTokenizer"]
    done = subprocess.run(
        [*_JAVA, *program, "-preserveLines", "-lowerCase"],
        input="".join(" ".join(caption.split()) + "\n" for caption in captions),
        capture_output=True,
        encoding="utf-8",
    )
    lines = done.stdout.split("\n")[:-1]
    if done.returncode or len(lines) != len(captions):
        raise KgcapError(
            f"The PTB tokeniser gave {len(lines)} lines for {len(captions)} captions. "
            f"Use the spacy tokenizer.\n{done.stderr}"
        )
    return [[t for t in line.split() if t not in ptbtokenizer.PUNCTUATIONS] for line in lines]


class Meteor:
    """METEOR 1.5. It takes seconds to load, which it does in the background, and once."""

    def __init__(self) -> None:
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115 (it lives until `close`)
        options = ["-", "-", "-stdio", "-l", "en", "-norm"]
        self._process = subprocess.Popen(
            [*_JAVA, "-Xmx2G", "-jar", str(_METEOR_JAR), *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            encoding="utf-8",
        )

    def score(self, candidates: Sequence[str], references: Sequence[Sequence[str]]) -> Measure:
        """Score tokenised captions, each against its own references."""
        lines = [
            self._ask("SCORE", [*texts, candidate], answers=1)[0]
            for candidate, texts in zip(candidates, references, strict=True)
        ]
        score = float(self._ask("EVAL", lines, answers=len(lines) + 1)[-1])
        # Two lengths come first, and the chunks and two counts of matched words last.
        counts = np.array([line.split() for line in lines], float)
        is_perfect = (counts[:, :2] == counts[:, -2:]).all(1) & (counts[:, -3] == 1)
        counts[is_perfect, -3] = 0  # As METEOR does when it adds captions up.
        return Measure(score, counts, self._of_means)

    def _of_means(self, counts: np.ndarray) -> np.ndarray:
        lines = [" ".join(map(str, row)) for row in counts.tolist()]
        return np.array(self._ask("EVAL", lines, answers=len(lines) + 1)[:-1], float)

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._errors.close()

    def _ask(self, command: str, fields: Sequence[str], answers: int) -> list[str]:
        """Send one line, and return the lines of the answer."""
        assert self._process.stdin and self._process.stdout
        line = " ||| ".join([command, *(re.sub(r"\|{3,}", "", field) for field in fields)])
        with suppress(BrokenPipeError):  # The empty answer below reports it.
            print(line, file=self._process.stdin, flush=True)
        answer = [self._process.stdout.readline().strip() for _ in range(answers)]
        if not answer[-1]:
            self._errors.seek(0)
            raise KgcapError(
                f"METEOR stopped. Java, which needs 2 GB, said:\n{self._errors.read()}"
            )
        return answer
