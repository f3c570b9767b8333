"""Installs a distribution that declares entry points, without running an installer."""


def install_plugin(directory, group, entries, modules=None):
    """Returns `directory`, to add to sys.path or PYTHONPATH.

    `entries` maps names to "module:attribute", and `modules` maps module names to source code.
    """
    metadata_directory = directory / "example_plugin-1.0.dist-info"
    metadata_directory.mkdir(parents=True)
    metadata = "Metadata-Version: 2.1\nName: example-plugin\nVersion: 1.0\n"
    (metadata_directory / "METADATA").write_text(metadata)
    entry_lines = "".join(f"{name} = {path}\n" for name, path in entries.items())
    (metadata_directory / "entry_points.txt").write_text(f"[{group}]\n{entry_lines}")
    for module_name, source in (modules or {}).items():
        (directory / f"{module_name}.py").write_text(source)
    return directory
