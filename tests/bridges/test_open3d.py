import time

import msgspec
import numpy as np
import pytest
import zmq

from appliance.bridges.open3d import PAUSE_S
from appliance.bridges.open3d_wire import decode_scan
from appliance.protocol.arrays import unpack
from appliance.scan.limits import ScanError
from appliance.scan.units import Unit
from appliance.sim.frames import frame_of
from tests.site import ADA, STRANGER


@pytest.fixture
def o3d():
    reason = "Open3D needs libusb-1.0-0, libgl1, libegl1 and libx11-6"
    return pytest.importorskip("open3d", reason=reason, exc_type=ImportError)


def message(vertices, faces):
    def array(values):
        return {"type": values.dtype.str, "shape": values.shape, "data": values.tobytes()}

    body = {"data": {"vertices": array(vertices), "faces": array(faces)}}
    return msgspec.msgpack.encode({"msg_id": "set_mesh_data"}) + msgspec.msgpack.encode(body)


def test_the_real_open3d_gets_one_attempt_for_each_approach(door, start_bridge, o3d, tmp_path):
    rpc, address = o3d.io.rpc, f"ipc://{tmp_path}/s"
    door.configure(max_scored=1)
    bridge = start_bridge(door, "--open3d", address)
    line = rpc.Connection(address, timeout=30_000)
    ada, stranger = unpack(frame_of(ADA)), unpack(frame_of(STRANGER))
    points = o3d.utility.Vector3dVector(ada.vertices.astype(float))

    assert not rpc.set_time(1, connection=line)
    assert bridge.next("reason") == ("bad_scan",)

    vertices, faces = o3d.core.Tensor(stranger.vertices), o3d.core.Tensor(stranger.faces.astype(np.int64))
    assert rpc.set_mesh_data(vertices=vertices, faces=faces, connection=line)
    assert rpc.set_point_cloud(o3d.geometry.PointCloud(points), connection=line)
    assert bridge.next("reason") + bridge.next("reason") == ("no_match", "attempt_over")
    door.expect_no_command()

    time.sleep(PAUSE_S + 1)  # the view is empty
    points = o3d.utility.Vector3dVector(unpack(frame_of(ADA)).vertices.astype(float))
    mesh = o3d.geometry.TriangleMesh(points, o3d.utility.Vector3iVector(ada.faces.copy()))
    assert rpc.set_triangle_mesh(mesh, connection=line)
    assert bridge.next("person") == ("Ada",)
    door.expect_pulse()
    assert bridge.stop() == ""


def test_a_frame_that_waited_for_the_bridge_opens_nothing(door, start_bridge):
    path, ada = door.config.sockets.folder / "open3d.sock", unpack(frame_of(ADA))
    with zmq.Context() as context, context.socket(zmq.REQ) as sender:
        sender.linger, sender.rcvtimeo = 0, 30_000
        sender.connect(f"ipc://{path}")
        sender.send(message(ada.vertices, ada.faces))
        bridge = start_bridge(door, "--open3d")
        assert b"starting" in sender.recv()
    assert path.stat().st_mode & 0o777 == 0o660
    assert "in use" in door.run("bridge", "--open3d").stderr
    assert (bridge.stop(), path.exists(), door.new_events()[1:]) == ("", False, [])


def test_only_a_socket_file_of_its_own_will_do(door, tmp_path):
    (notes := tmp_path / "notes").write_text("kept")
    for address in ("tcp://127.0.0.1:*", "ipc://@open", f"ipc://{notes}", f"ipc://{tmp_path}/no/s"):
        assert door.run("bridge", "--open3d", address).exit_code == 2
    assert notes.read_text() == "kept"


@pytest.mark.parametrize(
    "bad",
    [
        b"",
        message(np.ones((3, 3)), np.array([[0, 1, 2]]))[:-1],
        message(np.ones((3, 3)), np.array([[0, 1, 2**32 + 2]])),
        message(np.ones((3, 3)), np.array([[0.0, 1.0, 2.0]])),
        message(np.ones((4, 3)), np.array([[0, 1, 2, 3]])),
        message(np.ones((3, 3), ">f4"), np.array([[0, 1, 2]])),
    ],
    ids=["empty", "cut", "an index that would wrap", "float indices", "a quad", "big-endian"],
)
def test_a_bad_message_is_no_scan(bad):
    with pytest.raises(ScanError):
        decode_scan(bad, Unit.MM)
