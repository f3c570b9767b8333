"""Converts the first page of an office file to PDF with LibreOffice."""

import os
import shutil
import subprocess
from pathlib import Path

from .job import ConversionError, ConversionJob
from .sandbox import enter_sandbox, is_sandbox_available

_FIRST_PAGE_OPTIONS = '{"PageRange":{"type":"string","value":"1"}}'
_EXPORT_FILTERS = {
    **dict.fromkeys(("doc", "docx", "odt"), "writer_pdf_Export"),
    **dict.fromkeys(("xls", "xlsx", "ods"), "calc_pdf_Export"),
    **dict.fromkeys(("ppt", "pptx", "odp"), "impress_pdf_Export"),
}
# Which links these settings block depends on the release, so the sandbox is needed as well.
_PROFILE_SETTINGS = [
    ("Common/Security/Scripting", "DisableMacrosExecution", "true"),
    ("Common/Security/Scripting", "MacroSecurityLevel", "3"),
    ("Common/Security/Scripting", "DisableActiveContent", "true"),
    ("Common/Security/Scripting", "BlockUntrustedRefererLinks", "true"),
    # Both values mean "never": Writer and Calc number the choices differently.
    ("Writer/Content/Update", "Link", "2"),
    ("Calc/Content/Update", "Link", "1"),
]


def _find_executable() -> Path | None:
    path = shutil.which("soffice")
    return Path(path).resolve() if path else None


def find_libreoffice_problem() -> str:
    """Returns why office files cannot be converted on this machine, or ""."""
    if not _find_executable():
        return "LibreOffice is not installed: there is no soffice on the PATH"
    if not is_sandbox_available():
        return "LibreOffice is run only where Landlock can confine it (Linux 5.13 or later)"
    return ""


def export_first_page(job: ConversionJob) -> Path:
    """Puts the calling process in the sandbox permanently."""
    directory, executable = Path(job.directory), _find_executable()
    if not executable:
        raise ConversionError("LibreOffice is no longer installed")
    profile = directory / "profile"
    (profile / "user").mkdir(parents=True)
    (profile / "user/registrymodifications.xcu").write_text(_format_profile_settings())
    # An installation has soffice in "program", and its other files beside that directory.
    installation = executable.parents[1] if executable.parent.name == "program" else executable
    enter_sandbox(directory, installation)
    output_format = f"pdf:{_EXPORT_FILTERS[job.file_format]}:{_FIRST_PAGE_OPTIONS}"
    options = "--headless", "--norestore", "--nolockcheck", "--convert-to", output_format
    # This process's environment may contain passwords, so none of it is inherited.
    environment = {
        "PATH": os.defpath,
        "HOME": job.directory,
        "TMPDIR": job.directory,
        "LANG": "C.UTF-8",
    }
    exit_status = subprocess.call(
        [executable, f"-env:UserInstallation={profile.as_uri()}", *options, job.input_path.name],
        cwd=directory,
        env=environment,
    )
    pdf_path = job.input_path.with_suffix(".pdf")
    if pdf_path.exists():
        return pdf_path
    if exit_status:
        raise ConversionError(
            f"LibreOffice ended with status {exit_status}: it may have {job.memory_limit_message}"
        )
    raise ConversionError("LibreOffice could not open the file, or lacks the part that reads it")


def _format_profile_settings() -> str:
    items = "".join(
        f'<item oor:path="/org.openoffice.Office.{path}">'
        f'<prop oor:name="{name}" oor:op="fuse"><value>{value}</value></prop></item>'
        for path, name, value in _PROFILE_SETTINGS
    )
    return f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>'
