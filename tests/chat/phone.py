from tests.support.agent import returns

HOUR = 3600


def asks(message="Import or export first?", angle="import versus export", topic="importer", **more):
    actions = {"shell": more.pop("shell")} if "shell" in more else {}
    return returns({"message": message, "topic": topic, "angle": angle, **more}, **actions)


class Phone:
    def __init__(self, night, agent):
        self._night, self._inbox = night, agent.folder / "phone.txt"
        self._inbox.touch()
        self.file = night.state / "chat" / "state.json"
        night.hook("send.sh", f"{{ cat; echo; }} >> '{self._inbox}'")
        agent.always(asks())

    def chat(self, *arguments, code=0):
        said = self._night.cli("chat", *arguments)
        assert said.code == code, said.text
        return said

    def tick(self, after=0):
        self._night.clock.sleep(after)
        return self.chat("tick")

    @property
    def messages(self):
        return self._inbox.read_text().splitlines()

    @property
    def state(self):
        return self.chat("status", "--json").json
