"""The headers of requests and replies. Each is a JSON object whose `type` says which it is."""

from appliance.protocol.messages.base import *
from appliance.protocol.messages.credentials import *
from appliance.protocol.messages.door import *
from appliance.protocol.messages.kiosk import *
from appliance.protocol.messages.log import *
from appliance.protocol.messages.notices import *
from appliance.protocol.messages.people import *
from appliance.protocol.messages.scanner import *

OperatorRequest = DoorRequest | PeopleRequest | LogRequest | CredentialRequest
