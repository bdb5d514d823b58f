"""The contracts that a repository declares, in our settings or in import-linter's."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from diffproof.config import COMMON_CONTRACT_FIELDS, CONTRACT_FIELDS, Contract, validated
from diffproof.finding import Note
from diffproof.git import paths
from diffproof.project.layout import Layout, Project
from diffproof.project.manifest import read_ini
from diffproof.project.settings import SettingsMap
from diffproof.tables import Table, dig, items, strings, table_of

_KNOWN_TOP_OPTIONS = {
    *("root_package", "root_packages", "contracts", "contract_types"),
    *("include_external_packages", "exclude_type_checking_imports"),
}


@dataclass(frozen=True)
class Declared:
    contract: Contract
    file: str
    folder: str
    root_packages: tuple[str, ...] | None = None
    """Set for import-linter's contracts, which see only these packages."""
    is_inherited: bool = False
    """A pull request's target has it and its head does not, so it may be about other modules."""

    @property
    def label(self) -> str:
        return f'"{self.contract.name}"' if self.contract.name else f"({self.contract.type})"


@dataclass
class Declarations:
    contracts: list[Declared] = field(default_factory=list[Declared])
    notes: list[Note] = field(default_factory=list[Note])


def declared_contracts(layout: Layout) -> Declarations:
    found = Declarations()
    settings = layout.settings
    found.contracts += _our_own(settings.proposed or settings)
    for declared in [each for each in _our_own(settings) if each not in found.contracts]:
        contract = declared.contract.model_copy(update={"exhaustive": False})
        found.contracts.append(replace(declared, contract=contract, is_inherited=True))
    for project in layout.projects.values():
        inside = paths.join(project.folder, "pyproject.toml")
        architecture = settings.for_path(inside).architecture
        is_fixture = settings.excludes(inside) or paths.is_test(inside)
        if architecture.enabled and architecture.import_linter and not is_fixture:
            for source in islice(_import_linter_files(layout, project), 1):
                _add_import_linters(found, project, *source)
    return found


def _our_own(settings: SettingsMap) -> Iterator[Declared]:
    for folder, own in settings.by_folder.items():
        architecture = own.architecture
        whole = [Contract(type="acyclic")] if "IMP004" in architecture.rules else []
        if architecture.enabled:
            for contract in (*architecture.contracts, *whole):
                yield Declared(contract, settings.files[folder], folder)


def _add_import_linters(
    found: Declarations, project: Project, file: str, options: Table, contracts: list[Table]
) -> None:
    roots = tuple(strings(options.get("root_packages") or options.get("root_package")))
    lacking = [f"the option `{name}`" for name in sorted(options.keys() - _KNOWN_TOP_OPTIONS)]
    for given in contracts:
        kind, name = given.get("type"), given.get("name") or given.get("id")
        if not isinstance(kind, str) or kind not in CONTRACT_FIELDS:
            lacking.append(f'the contract "{name}", of type `{kind}`')
            continue
        required, optional = CONTRACT_FIELDS[kind]
        known = required | optional | COMMON_CONTRACT_FIELDS
        lacking += [
            f'the option `{key}` of "{name}"' for key in sorted(given.keys() - known - {"id"})
        ]
        fields = {key: value for key, value in given.items() if key in known}
        fields["exclude_type_checking_imports"] = options.get(
            "exclude_type_checking_imports", False
        )
        contract = validated(Contract, fields, f'{file}, contract "{name}"')
        found.contracts.append(Declared(contract, file, project.folder, roots))
    if lacking:
        found.notes.append(Note(f"{file}: left to import-linter itself: {'; '.join(lacking)}."))


def _import_linter_files(
    layout: Layout, project: Project
) -> Iterator[tuple[str, Table, list[Table]]]:
    """In import-linter's order; it uses the first."""
    for name in ("setup.cfg", ".importlinter"):
        file = paths.join(project.folder, name)
        sections = read_ini(layout.snapshot, file, must_parse=name == ".importlinter")
        if "importlinter" in sections:
            contracts = [
                {"id": title.rpartition(":")[2], **_split_lists(section)}
                for title, section in sections.items()
                if title.startswith("importlinter:")
            ]
            yield file, _split_lists(sections["importlinter"]), list(contracts)
    if options := table_of(dig(project.manifest.pyproject, "tool", "importlinter")):
        contracts = [table_of(contract) for contract in items(options.get("contracts"))]
        yield paths.join(project.folder, "pyproject.toml"), options, contracts


def _split_lists(section: dict[str, str]) -> Table:
    return {
        key: [line for line in value.split("\n") if line] if "\n" in value or not value else value
        for key, value in section.items()
    }
