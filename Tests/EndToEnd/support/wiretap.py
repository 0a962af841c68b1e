"""A socket between an agent and its swtpm."""

import socket

from support.serving import OneShotServer

COMMANDS = {
    0x120: "EvictControl",
    0x122: "NV_UndefineSpace",
    0x12A: "NV_DefineSpace",
    0x131: "CreatePrimary",
    0x137: "NV_Write",
    0x14E: "NV_Read",
    0x153: "Create",
    0x154: "ECDH_ZGen",
    0x157: "Load",
    0x15D: "Sign",
    0x15E: "Unseal",
    0x165: "FlushContext",
    0x169: "NV_ReadPublic",
}


def name_of(command):
    code = int.from_bytes(command[6:10])
    return COMMANDS.get(code, hex(code))


class Wiretap:
    """It takes effect at the agent's next start. `relay` gets each command and returns its response."""

    def __init__(self, agent, relay=None):
        self.tpm = agent.tpm
        path = self.tpm.folder / "tap"
        path.with_suffix(".ctrl").symlink_to(f"{self.tpm.socket}.ctrl")
        self.server = OneShotServer(path, relay or self.forward)
        agent.configure(vault={"tcti": f"swtpm:path={path}"})

    def forward(self, command):
        with socket.socket(socket.AF_UNIX) as connection:
            if connection.connect_ex(str(self.tpm.socket)):
                return None
            connection.sendall(command)
            return connection.recv(8192)
