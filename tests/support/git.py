import subprocess


def git(folder, *arguments):
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def make_repository(folder):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "--template=")
    (folder / "README.md").write_text("A project.\n")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    return folder
