package manifest

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var kindShape = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,62}$`)

func (f *File) addObject(object *yaml.Node) {
	kind := scalar(get(object, "kind"))
	if !kindShape.MatchString(kind) {
		kind = "object"
	}
	const mostKinds = 100
	if len(f.Kinds) < mostKinds && !slices.Contains(f.Kinds, kind) {
		f.Kinds = append(f.Kinds, kind)
	}
	// What kubectl lists, and OpenShift's templates.
	for _, item := range items(cmp.Or(get(object, "items"), get(object, "objects"))) {
		f.addObject(item)
	}
	name := strings.ReplaceAll(scalar(get(object, "metadata", "name")), Hole, "")
	name, namespace := cmp.Or(name, strings.ToLower(kind)), scalar(get(object, "metadata", "namespace"))
	if kind == "ConfigMap" {
		f.addConfigMap(object, namespace)
		return
	}
	spec := get(object, "spec")
	// Where Flux, Argo CD and k3s name a chart.
	if chart := cmp.Or(get(spec, "chart", "spec", "chart"), get(spec, "source", "chart"), get(spec, "chart")); chart != nil {
		f.Charts = append(f.Charts, Word{Text: path.Base(scalar(chart)), File: f, Line: chart.Line})
	}
	pod := cmp.Or(get(spec, "template", "spec"), get(spec, "jobTemplate", "spec", "template", "spec"), spec)
	volumes := map[string]Mount{}
	for _, volume := range items(get(pod, "volumes")) {
		volumes[scalar(get(volume, "name"))] = podVolume(volume)
	}
	for _, claim := range items(get(spec, "volumeClaimTemplates")) {
		volumes[scalar(get(claim, "metadata", "name"))] = Mount{Kind: Volume}
	}
	endsEarly := func(container *yaml.Node) bool { return scalar(get(container, "restartPolicy")) != "Always" }
	sidecars := slices.DeleteFunc(items(get(pod, "initContainers")), endsEarly)
	for _, container := range append(items(get(pod, "containers")), sidecars...) {
		c := f.podContainer(container, volumes)
		c.Workload, c.Namespace = name, namespace
		f.Containers = append(f.Containers, c)
	}
}

// deployVariable is what envsubst, Flux and OpenShift fill in before Kubernetes sees a manifest.
var deployVariable = regexp.MustCompile(`\$\{[^{}\n]*\}`)

func (f *File) addConfigMap(object *yaml.Node, namespace string) {
	configMap := &ConfigMap{Name: scalar(get(object, "metadata", "name")), Namespace: namespace}
	for key, value := range pairs(get(object, "data")) {
		configMap.Entries = append(configMap.Entries, Entry{key.Value, f.textOf(value, deployVariable.ReplaceAllString(scalar(value), Hole))})
	}
	f.ConfigMaps = append(f.ConfigMaps, configMap)
}

func podVolume(volume *yaml.Node) Mount {
	has := func(name string) bool { _, found := byName(volume)[name]; return found }
	switch {
	case has("configMap"):
		m := Mount{Kind: FromConfigMap, Source: scalar(get(volume, "configMap", "name"))}
		for _, item := range items(get(volume, "configMap", "items")) {
			if m.Items == nil {
				m.Items = map[string]string{}
			}
			m.Items[path.Clean(scalar(get(item, "path")))] = scalar(get(item, "key"))
		}
		return m
	case scalar(get(volume, "emptyDir", "medium")) == "Memory":
		return Mount{Kind: Memory}
	case has("emptyDir"), has("ephemeral"), len(byName(volume)) == 1: // a volume with only a name is an emptyDir
		return Mount{Kind: Scratch}
	case has("secret"), has("projected"), has("csi"):
		return Mount{Kind: Opaque}
	}
	return Mount{Kind: Volume}
}

func (f *File) podContainer(container *yaml.Node, volumes map[string]Mount) *Container {
	limits := get(container, "resources", "limits")
	plain := func(node *yaml.Node) string { return deployVariable.ReplaceAllString(scalar(node), Hole) }
	c := &Container{
		Name: scalar(get(container, "name")), File: f, Line: container.Line,
		Image: plain(get(container, "image")), WorkDir: plain(get(container, "workingDir")),
		Env: map[string]Word{}, MoreEnv: get(container, "envFrom") != nil,
		Memory: int64(quantity(scalar(get(limits, "memory")))), Cores: quantity(scalar(get(limits, "cpu"))),
	}
	c.describeImage(scalar(get(container, "image")), "")
	for _, port := range items(get(container, "ports")) {
		c.Ports = append(c.Ports, scalar(get(port, "containerPort")))
	}
	for _, variable := range items(get(container, "env")) {
		value := c.expand(plain(get(variable, "value")))
		if get(variable, "valueFrom") != nil {
			value = Hole
		}
		c.Env[scalar(get(variable, "name"))] = Word{Text: value, File: f, Line: variable.Line}
	}
	if key, value := find(container, "command"); value != nil {
		c.Entrypoint = f.list(key, value, c.expand)
	}
	if key, value := find(container, "args"); value != nil {
		c.Command = f.list(key, value, c.expand)
	}
	for _, item := range items(get(container, "volumeMounts")) {
		m := volumes[scalar(get(item, "name"))]
		m.Target, m.SubPath, m.Line = plain(get(item, "mountPath")), plain(get(item, "subPath")), item.Line
		m.File = f
		c.Mounts = append(c.Mounts, m)
	}
	return c
}

var podVariable = regexp.MustCompile(`\$\$|\$\([A-Za-z_][\w.-]*\)`)

// expand fills in $(NAME), as Kubernetes does.
func (c *Container) expand(text string) string {
	room := roomFor(text)
	return podVariable.ReplaceAllStringFunc(text, func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		value, known := c.Env[reference[2:len(reference)-1]]
		room -= len(value.Text)
		if known && room >= 0 {
			return value.Text
		}
		return Hole
	})
}

// quantity reads 512Mi, 1G, 1e9 or 500m, which is a half; 0 if text is none of these.
func quantity(text string) float64 {
	digits, thousandths := strings.CutSuffix(text, "m")
	n, err := strconv.ParseFloat(digits, 64)
	switch {
	case err != nil:
		return float64(byteCount(text))
	case !(n > 0 && n < 1<<60):
		return 0
	case thousandths:
		return n / 1000
	}
	return n
}
