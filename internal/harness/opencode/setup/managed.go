package setup

import (
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/install"
	"meshd/internal/install/jsonc"
)

// pluginFolder is the package that is the plugin, in the folder of managed settings.
const pluginFolder = "meshd"

var lenient = jsonc.Syntax{ByteOrderMark: true, Comments: true, TrailingCommas: true}

// Managed returns how an administrator installs the plugin in OpenCode, or in a fork that has another name.
func Managed(name string) *install.Managed {
	m := &install.Managed{Linux: "etc/" + name, MacOS: "Library/Application Support/" + name, File: pluginFolder + "/index.js"}
	address := func(env install.Env) string {
		return fileURL(env.ManagedPath(install.Setup{Managed: m}, pluginFolder))
	}
	m.Companions = []install.Companion{
		{
			File:   pluginFolder + "/package.json",
			Add:    func(install.Env, []byte) ([]byte, error) { return install.PluginPackage(install.ManagedPluginID), nil },
			Remove: func([]byte) ([]byte, error) { return nil, nil },
		},
		{
			File:   name + ".json",
			Add:    func(env install.Env, content []byte) ([]byte, error) { return listPlugin(content, address(env)) },
			Remove: func(content []byte) ([]byte, error) { return unlistPlugin(content, "/"+name+"/"+pluginFolder) },
		},
	}
	m.Examine = func(in *install.Inspection) {
		in.OffIfSet(strings.ToUpper(name) + "_PURE")
		path := in.ManagedFile(name + ".json")
		if list, _ := in.ReadLayers(lenient, path).Get("plugin"); !slices.Contains(jsonc.Literals(list), address(in.Env)) {
			in.Obstacles = append(in.Obstacles, install.Problem{Text: path + " does not list " + filepath.Dir(in.Path), Mend: "as root: meshd install --system " + name})
		}
	}
	return m
}

// listPlugin adds a plugin's address to some settings, after those that they have.
func listPlugin(content []byte, address string) ([]byte, error) {
	text := string(content)
	if jsonc.IsBlank(content) {
		text = "{}\n"
	}
	d, err := jsonc.Parse(text)
	if err != nil {
		return nil, err
	}
	switch list := jsonc.Member(&d.Root, "plugin"); {
	case list == nil:
		return []byte(d.Add(&d.Root, "plugin", "["+jsonc.String(address)+"]")), nil
	case !jsonc.IsKind(list, '['):
		return nil, d.Expect(list, '[', `"plugin"`)
	case slices.Contains(jsonc.Literals(list), address):
		return content, nil
	default:
		return []byte(d.Add(list, "", jsonc.String(address))), nil
	}
}

// unlistPlugin removes the address that has an ending, and whatever held nothing else.
func unlistPlugin(content []byte, ending string) ([]byte, error) {
	if jsonc.IsBlank(content) {
		return content, nil
	}
	d, err := jsonc.Parse(string(content))
	if err != nil {
		return nil, err
	}
	list := jsonc.Member(&d.Root, "plugin")
	all := jsonc.Items(list)
	i := slices.IndexFunc(all, func(it jsonc.Item) bool { return strings.HasSuffix(jsonc.Literal(it.Value), ending) })
	switch {
	case i < 0:
		return content, nil
	case len(all) > 1 || d.HasComment(list):
		return []byte(d.Remove(list, all[i].Value)), nil
	}
	left := d.Remove(&d.Root, list)
	if strings.Join(strings.Fields(left), "") == "{}" {
		return nil, nil
	}
	return []byte(left), nil
}
