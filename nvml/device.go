//go:build cgo && linux

package nvml

import (
	"cmp"
	"encoding/binary"
	"errors"
	"time"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/flipwatt/flipwatt/results"
)

// device is one card's queries. A reading that is unsupported, fails or is 0 comes back unknown.
type device struct {
	handle gonvml.Device
	uuid   string
	// usageIsInstant is set on GA100 and older chips. On later ones GetPowerUsage is an average over a second.
	usageIsInstant bool
}

func openDevice(uuid string) (source, error) {
	if err := load(); err != nil {
		return nil, err
	}
	handle, code := call("nvmlDeviceGetHandleByUUID",
		func() (gonvml.Device, gonvml.Return) { return gonvml.DeviceGetHandleByUUID(uuid) })
	if code != gonvml.SUCCESS {
		return nil, results.Unsupported.Errorf("NVML cannot open %s (error %d), which CUDA lists. "+
			"Check that nvidia-smi -L shows it; "+
			"a MIG slice or virtual GPU has no power sensor of its own", uuid, int(code))
	}
	return device{handle, uuid, ga100OrOlder(handle)}, nil
}

// ga100OrOlder is false if the driver does not tell, since taking a reading for an average only costs a longer lead-in.
func ga100OrOlder(handle gonvml.Device) bool {
	if has("nvmlDeviceGetCudaComputeCapability") {
		if major, minor, code := handle.GetCudaComputeCapability(); code == gonvml.SUCCESS {
			return major < 8 || (major == 8 && minor == 0)
		}
	}
	architecture, code := call("nvmlDeviceGetArchitecture", handle.GetArchitecture)
	return code == gonvml.SUCCESS && architecture < gonvml.DEVICE_ARCH_AMPERE
}

func reading[T uint32 | uint64](value T, code gonvml.Return) results.Int {
	if code != gonvml.SUCCESS || value == 0 {
		return results.Int{}
	}
	return results.Some(int64(value))
}

func (d device) clock(symbol string, query func(gonvml.ClockType) (uint32, gonvml.Return),
	kind gonvml.ClockType) results.Int {
	return reading(call(symbol, func() (uint32, gonvml.Return) { return query(kind) }))
}

func (d device) card() results.Card {
	var card results.Card
	card.Name, _ = call("nvmlDeviceGetName", d.handle.GetName)
	card.UUID, _ = call("nvmlDeviceGetUUID", d.handle.GetUUID)
	card.Driver, _ = call("nvmlSystemGetDriverVersion", gonvml.SystemGetDriverVersion)
	card.VBIOS, _ = call("nvmlDeviceGetVbiosVersion", d.handle.GetVbiosVersion)
	card.PowerLimitW = d.powerLimitW()
	card.MaxSMMHz = results.Some(d.clock("nvmlDeviceGetMaxClockInfo", d.handle.GetMaxClockInfo,
		gonvml.CLOCK_SM).Float64())
	card.MaxMemMHz = results.Some(d.clock("nvmlDeviceGetMaxClockInfo", d.handle.GetMaxClockInfo,
		gonvml.CLOCK_MEM).Float64())
	if has("nvmlDeviceGetEccMode") {
		if mode, _, code := d.handle.GetEccMode(); code == gonvml.SUCCESS {
			card.ECC = map[gonvml.EnableState]string{gonvml.FEATURE_ENABLED: "on", gonvml.FEATURE_DISABLED: "off"}[mode]
		}
	}
	if has("nvmlDeviceGetMigMode") {
		mode, _, code := d.handle.GetMigMode()
		card.MIG = code == gonvml.SUCCESS && mode == gonvml.DEVICE_MIG_ENABLE
	}
	return card
}

func (d device) powerLimitW() results.Float {
	limitMW := reading(call("nvmlDeviceGetEnforcedPowerLimit", d.handle.GetEnforcedPowerLimit))
	return results.Some(limitMW.Float64() / 1000)
}

func (d device) poll(now func() time.Duration) (s results.Sample, err error) {
	s.CallStartS = now().Seconds()
	energyMJ, energyCode := call("nvmlDeviceGetTotalEnergyConsumption", d.handle.GetTotalEnergyConsumption)
	s.CallEndS = now().Seconds()
	powerMW, powerCode := call("nvmlDeviceGetPowerUsage", d.handle.GetPowerUsage)
	if energyCode == gonvml.ERROR_GPU_IS_LOST || powerCode == gonvml.ERROR_GPU_IS_LOST {
		return s, errors.New("the GPU is lost: it fell off the bus or needs a reset. Tell the machine's administrator")
	}
	s.EnergyMJ, s.PowerAvgMW, s.TempC = reading(energyMJ, energyCode), reading(powerMW, powerCode), d.tempC()
	s.SMMHz = d.clock("nvmlDeviceGetClockInfo", d.handle.GetClockInfo, gonvml.CLOCK_SM)
	s.MemMHz = d.clock("nvmlDeviceGetClockInfo", d.handle.GetClockInfo, gonvml.CLOCK_MEM)
	s.Reasons = d.reasons()
	if has("nvmlDeviceGetFieldValues") {
		fields := []gonvml.FieldValue{
			{FieldId: gonvml.FI_DEV_POWER_INSTANT},
			{FieldId: gonvml.FI_DEV_POWER_AVERAGE, ScopeId: gonvml.POWER_SCOPE_MEMORY},
			{FieldId: gonvml.FI_DEV_MEMORY_TEMP},
		}
		if d.handle.GetFieldValues(fields) == gonvml.SUCCESS {
			s.PowerInstantMW, s.MemPowerMW, s.MemTempC = field(fields[0]), field(fields[1]), field(fields[2])
		}
	}
	if d.usageIsInstant {
		s.PowerInstantMW, s.PowerAvgMW = cmp.Or(s.PowerAvgMW, s.PowerInstantMW), results.Int{}
	}
	return s, nil
}

// field decodes one field, which has a return code and a type of its own.
func field(f gonvml.FieldValue) results.Int {
	code := gonvml.Return(f.NvmlReturn)
	switch gonvml.ValueType(f.ValueType) {
	case gonvml.VALUE_TYPE_UNSIGNED_INT:
		return reading(binary.NativeEndian.Uint32(f.Value[:]), code)
	case gonvml.VALUE_TYPE_UNSIGNED_LONG, gonvml.VALUE_TYPE_UNSIGNED_LONG_LONG:
		return reading(binary.NativeEndian.Uint64(f.Value[:]), code)
	default:
		return results.Int{}
	}
}

func (d device) reasons() results.Int {
	bits, code := call("nvmlDeviceGetCurrentClocksEventReasons", d.handle.GetCurrentClocksEventReasons)
	if code == gonvml.ERROR_FUNCTION_NOT_FOUND {
		//nolint:staticcheck // older drivers have no other
		bits, code = call("nvmlDeviceGetCurrentClocksThrottleReasons", d.handle.GetCurrentClocksThrottleReasons)
	}
	return results.Int{Value: int64(bits), Known: code == gonvml.SUCCESS}
}

func (d device) tempC() results.Int {
	if !has("nvmlDeviceGetTemperature") {
		temp, code := call("nvmlDeviceGetTemperatureV", d.handle.GetTemperatureV().V1)
		return reading(uint32(max(0, temp.Temperature)), code)
	}
	return reading(d.handle.GetTemperature(gonvml.TEMPERATURE_GPU)) //nolint:staticcheck // older drivers have no other
}
