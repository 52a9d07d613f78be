"""The data form writes project files that load, and keeps what it does not know."""

from jaxsfs.abc.project import load_sources
from jaxsfs.web.data_form import edited_text, form_values
from jaxsfs.web.folder import Folder, ProjectPlace
from tests.io.test_markers import FILES


def test_microsatellites_and_sequences_are_added_changed_and_removed(tmp_path):
    folder = Folder(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def save(changes):
        project = ProjectPlace(folder, "p")
        project.save(edited_text(project, form_values(project) | changes), project.version)
        return load_sources(project.path).markers

    file = ProjectPlace.create(folder, "p").file
    markers = save({"microsatellites.file": "plain.gen", "sequences.file": "cytb.fasta", "data.popmap": "map.txt"})
    assert [(locus.name, locus.kind) for locus in markers.loci] == [("ms1", "A"), ("ms2", "A"), ("cytb", "M")]
    file.write_text(file.read_text().replace("motif = 2", "motif = 2\nstates = 30  # my own"))
    markers = save({"sequences.file": "", "microsatellites.rate": "1e-3", "data.males_per_female": "1,5"})
    assert (len(markers.loci), markers.loci[0].states, markers.males_per_female) == (2, 30, 1.5)
    assert "# my own" in file.read_text() and form_values(ProjectPlace(folder, "p"))["microsatellites.rate"] == "1e-3"
