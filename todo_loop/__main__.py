from todo_loop.cli.main import console

console()
