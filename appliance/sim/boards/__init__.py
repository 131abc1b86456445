"""Simulated relay boards on pseudo-terminals, which the real drivers open as serial ports.

They share no code with the drivers, so that a mistake in one shows against the other.
"""

from appliance.config.schema import Driver
from appliance.sim.boards.board import Board, Command
from appliance.sim.boards.lcus import LcusBoard
from appliance.sim.boards.modbus import ModbusBoard
from appliance.sim.boards.numato import NumatoBoard

__all__ = ["BOARDS", "Board", "Command", "LcusBoard", "ModbusBoard", "NumatoBoard"]

BOARDS: dict[Driver, type[Board]] = {
    Driver.MODBUS: ModbusBoard,
    Driver.LCUS: LcusBoard,
    Driver.NUMATO: NumatoBoard,
}
