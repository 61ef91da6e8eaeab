"""Ways to look at an ecosystem that cost less than a whole judgement."""

from opensrcer.crucible import findings
from opensrcer.crucible.change import Change, Patch
from opensrcer.crucible.detect import Packages
from opensrcer.crucible.files import Files


def plan_of(files, hint=None):
    texts = {path: text.encode() for path, text in files.items()}
    package = Packages(Files(dict.fromkeys(texts, ""), texts.__getitem__)).main([hint] if hint else [])
    return package and package.plan


def edit(files, path, old, new):
    assert old in files[path]
    return {path: files[path].replace(old, new)}


def concerns(lab, files, change):
    """The kinds of finding that a change gets from its text alone."""
    crucible = lab.open(files)
    base = Files.at(crucible.checkout, crucible.checkout.base)
    patch = Patch(crucible.checkout, base, lab.patch(crucible, change))
    found = [*findings.in_tests(Change(patch, Packages(base).main(()))), *findings.new_dependencies(patch)]
    return {finding.kind for finding in found}


def kinds(judgement):
    return {finding.kind for finding in judgement.findings}
