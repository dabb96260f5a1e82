package serverinfo

// Container is what a Compose file or a Kubernetes manifest says about a server,
// besides its settings. A redis.conf in a ConfigMap that no container is known to
// read has one too, with only Name, Place and Edit.
type Container struct {
	// Name tells it from the others in its file, which declares it at Place.
	Name       string
	Place      Place
	Kubernetes bool
	// ConfigMapOnly says that it is a redis.conf in a ConfigMap, with no container to read it.
	ConfigMapOnly bool
	// RAM, in bytes, and Cores are its limits; 0 if it has none or they are unknown.
	RAM   int64
	Cores int
	// Storage is what holds the server's dir, and StoragePlace where that is mounted.
	Storage      Storage
	StoragePlace Place
	// Unpublished says that Compose opens none of its ports to other machines.
	Unpublished bool
	// Unread is what its files lead to and could not be read, each as "cause: next step".
	// That may be another server, or a change to this one.
	Unread []string
	Edit   Edit
}

// Storage says how long a container's data files last.
type Storage uint8

// The kinds of storage.
const (
	StorageUnknown Storage = iota
	// StorageVolume outlives the container.
	StorageVolume
	// StorageNone is the container's own file system.
	StorageNone
	// StorageScratch is an anonymous volume or an emptyDir.
	StorageScratch
	// StorageMemory is a tmpfs.
	StorageMemory
)

// Edit says where and how a setting is added, so that it wins over the others.
type Edit struct {
	Form EditForm
	// Target names, as a part of a sentence, the file or the key to add to.
	Target string
	// Program is what a command begins with, for [EditNewCommand].
	Program string
	// Quote is the kind of quote that can be used within an [EditString].
	Quote string
}

// EditForm is how a setting is written.
type EditForm uint8

// The forms.
const (
	// EditLines is lines of a redis.conf. All others are arguments.
	EditLines EditForm = iota
	EditString
	EditBlockList
	EditFlowList
	// EditNewCommand is for a container that has no arguments yet.
	EditNewCommand
)

// Keys of [Node.Unknown] that are not settings.
const (
	UnknownUsers = "user"
	// UnknownLines says that some lines or arguments were not read at all.
	UnknownLines = "include"
)
